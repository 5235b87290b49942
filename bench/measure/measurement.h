/*
 * The state of one measurement of one plan item on one CPU, and the operations that all its phases
 * use. The phases are in measurement_phases.h.
 *
 * A function of bench/measure or bench/validate that takes a measurement and returns false has
 * stopped it, with the cause in `m->status`, unless its comment says otherwise.
 */
#pragma once

#include "bench/measure/cpu_limits.h"
#include "bench/measure/measurement_status.h"
#include "bench/record/quantity.h"
#include "bench/stats/stats.h"

/* The indexes of the first two events of every measurement. */
enum { EVENT_CYCLES, EVENT_INSTRUCTIONS };

/* What to measure, and how. */
struct measurement_input {
    const struct plan_item *item;
    const struct sampling_config *sampling;
    struct measure_options options;
    bool counts_ticks;  /* also count "ticks", which are comparable between CPUs */
    bool is_known_fast; /* choose the unroll factor without timing an execution */
};

/* The count of one event for one copy of the kernel. */
struct event_result {
    bool is_valid;      /* if not, the event's `reason` says why */
    bool is_from_clock; /* it is derived from the clock, not read from a counter */
    bool is_noisy;
    struct summary summary;
    double *samples; /* null without --raw or an expectation */
    size_t sample_count;
};

/* The disturbances of all passes together. */
struct disturbance_counts {
    unsigned visible_mask;               /* a bit for each kind that every pass could detect */
    uint64_t by_kind[DISTURBANCE_COUNT]; /* samples that each kind disturbed */
    uint64_t dropped_count;              /* samples */
    uint64_t smi_count, ticks;           /* the SMIs, and the sampling time in which they came */
};

struct measurement_result {
    struct event_result *counts;  /* one for each event */
    struct event_result duration; /* in ticks, from the first pass; it never sets the status */
    size_t sample_count, warm_up_count; /* the minimum over all passes */
    struct disturbance_counts disturbances;
    bool is_disturbed; /* a pass dropped most of its samples and kept too few */
    double nop_cycles; /* for a loop iteration of the reference NOPs; 0 if they did not run */
    int64_t outputs[KERNEL_MAX_OUTPUTS];
};

/* The layout of the two blocks whose difference is a sample. */
struct unroll_config {
    uint64_t factor;
    uint64_t loop_count; /* 0 for no loop, or AUTOMATIC until the first pass has chosen it */
    bool is_doubled;   /* the blocks have 1 and 2 times `factor` copies; otherwise 0 and 1 times */
    bool is_single;    /* a sample is one execution */
    bool is_realigned; /* the second half of the longer block is aligned like the first */
    bool consumes_setup;         /* the body does, so `is_single` or `reloaded_registers` is set */
    uint32_t reloaded_registers; /* a mask of those to reload before each copy */
    const struct snapshot *restore;  /* the spans to restore before each block, or null */
    const uint8_t *session_contents; /* for snapshot_restore_persistent() with `restore`, or null */
};

/* What is known about the program of a hosted kernel. Later placements inherit it. */
struct hosted_result {
    bool is_observed;  /* the members before `text` are set */
    double kept_bytes; /* of heap that one execution of the body allocates and does not free */
    int64_t first_kept_bytes; /* the same for the first execution */
    double system_calls;      /* in one copy */
    char system_call_names[96];
    bool calls_linux; /* those calls reach Linux, at their normal cost */
    const char *text; /* that the program wrote, or null */
    bool is_text_truncated;
    const struct gbench_result *benchmark; /* after the check stage of a benchmark; else null */
};

struct measurement {
    const struct measurement_input *input;
    struct measurement_result result;
    struct measurement_status status;
    struct hosted_result hosted;
    struct saved_array *arrays; /* one for each output array, after arrays_capture(); or null */

    struct cpu_context *cpu;
    struct cpu_group *group; /* null unless other CPUs run at the same time */
    size_t rank;             /* in `group` */

    /* The working state. */
    struct arena arena;
    const struct kernel *kernel; /* the item's, or its variant for this CPU's vector width */
    struct kernel_memory memory;
    uint64_t deadline_ticks;
    uint64_t work; /* units of work in one copy, or 0 */
    struct unroll_config unroll;
    struct event *events;
    size_t event_count;
    size_t listed_count; /* the leading events that the record lists; the rest are metric inputs */
    struct measurement_metrics *metrics; /* null without -m */
    unsigned pass_count;
};

/* Returns the input that measures `item` with the options of the job of `cpu`. */
struct measurement_input measurement_get_input(const struct cpu_context *cpu,
                                               const struct plan_item *item);

/* Initializes `m` to measure a copy of `input` on `cpu`, with no group. */
void measurement_init(struct measurement *m, struct cpu_context *cpu,
                      struct measurement_input input);

/* Unmaps the kernel of `m`, and frees its arena. */
void measurement_free(struct measurement *m);

/* Replaces the input of `m` with a copy for the remaining phases, and returns it for editing. */
struct measurement_input *measurement_copy_input(struct measurement *m);

/* Stops `m` as skipped if its CPU lacks the kernel's architecture or one of `requirements`. */
bool measurement_check_requirements(struct measurement *m, const char *requirements);

/* Returns the index of the event `spec`, which `m` must have. */
size_t measurement_find_event(const struct measurement *m, const char *spec);

/* Returns the count and flags of the event at index `event`, or the reason that it has none. */
struct quantity measurement_get_quantity(const struct measurement *m, size_t event);

/* Returns the measured time of one copy in nanoseconds, or the reason that there is none. */
struct quantity measurement_get_time(const struct measurement *m);

/* Returns whether measurement_poll_cancel() would poll now. */
bool measurement_is_poll_due(const struct measurement *m);

/*
 * Polls for cancellation if that is due, and stops `m` as skipped if the job was cancelled. Extends
 * the deadline by the time taken. Call it outside the critical section.
 */
bool measurement_poll_cancel(struct measurement *m);

/*
 * Returns a harness in the arena of `m`, not yet loaded. It has `block_count` blocks of the kernel,
 * at most 2, of which the last has `copies` copies and the other none.
 */
struct harness *measurement_create_harness(struct measurement *m, size_t block_count,
                                           uint64_t copies);

/* Links and maps `harness`, and extends the deadline of `m` by the time taken. */
bool measurement_load_harness(struct measurement *m, struct harness *harness);

/*
 * Runs `round_count` rounds of the loaded `harness` in a critical section that ends at `deadline`.
 * Returns false, with the cause in `run_exit`, if they did not finish. Does not stop `m`.
 */
bool measurement_try_run(struct measurement *m, const struct harness *harness, size_t round_count,
                         uint64_t deadline, struct run_exit *run_exit);

/* Loads `harness`, runs one round before the deadline of `m`, and unloads it. */
bool measurement_run_once(struct measurement *m, struct harness *harness);

/*
 * Stops `m` with the fault or timeout that `run_exit` describes, located in `harness`, and returns
 * false. Call it outside the critical section.
 */
bool measurement_fail_run(struct measurement *m, struct harness *harness,
                          const struct run_exit *run_exit);

/* Returns whether the status of `m` is worse than noisy. */
static inline bool measurement_is_stopped(const struct measurement *m)
{
    return m->status.code > STATUS_NOISY;
}

/* Returns the number of executions that the longer block of `m` has over the shorter. */
static inline uint64_t measurement_get_copies(const struct measurement *m)
{
    return m->unroll.factor * MAX(m->unroll.loop_count, 1);
}

/* Returns whether `cpu` has only an emulated clock, which longer sampling cannot make accurate. */
static inline bool is_emulated_without_pmu(const struct cpu_context *cpu)
{
    return cpu->info.is_emulated && !cpu->pmu.usable;
}

/* Converts `seconds` to ticks of the clock of `cpu`. */
static inline uint64_t seconds_to_ticks(const struct cpu_context *cpu, double seconds)
{
    return (uint64_t)(seconds * (double)cpu->clock_hz);
}

/* Converts `ticks` of the clock of `cpu` to seconds. */
static inline double ticks_to_seconds(const struct cpu_context *cpu, uint64_t ticks)
{
    return (double)ticks / (double)cpu->clock_hz;
}

/* Returns the --timeout of `m` in ticks. */
static inline uint64_t measurement_get_timeout_ticks(const struct measurement *m)
{
    return seconds_to_ticks(m->cpu, m->input->options.timeout_seconds);
}

/* Sets the deadline of `m` to one timeout from now. */
static inline void measurement_restart_timeout(struct measurement *m)
{
    m->deadline_ticks = clock_read() + measurement_get_timeout_ticks(m);
}
