/*
 * The interface between the engine and the machine. boot/platform and host/linux implement it.
 *
 * Kernels see the same addresses on both: code and data from 256 MiB to 2 GiB, buffers from 32 TiB.
 * For each pass the engine maps memory, starts the counters, enters a critical section, runs code
 * any number of times, leaves the section and stops the counters. In a critical section it
 * allocates nothing, and calls only platform_run_code() or, in a scan, platform_start_counters()
 * for the next pass.
 */
#pragma once

#include "arch/numa_node.h"
#include "arch/run_exit.h"
#include "bench/job/cpu_list.h"
#include "bench/job/job.h"
#include "bench/kernel/kernel.h"
#include "bench/kernel/runtime_state.h"
#include "pmu/pmu.h"

/* The calibration of the reference chains, cached from one pass for the next. */
struct calibration {
    uint64_t iteration_counts[3]; /* of each chain's loop; 0 until calibrated */
    unsigned multiply_latency;    /* in cycles */
    double nop_cycles;            /* per iteration of the NOP loop, on an uncontended core */
    /* The instruction table's running median of `nop_cycles`. Only it uses the members below. */
    double median_nop_cycles;
    double link_cycles[2]; /* of the timed dependency links; 0 until measured */
    double harness_cycles; /* the overhead of a block beyond its copies */
};

/* The state of one logical CPU that measures. */
struct cpu_context {
    struct cpu_location location;
    struct numa_node node;
    struct cpu_info info;
    struct pmu pmu;
    uint64_t clock_hz;
    uint64_t clock_step;      /* the clock's resolution in ticks, measured by the engine */
    uint64_t last_poll_ticks; /* when the job's `poll_cancel` was last called */
    bool is_checked;          /* the engine has checked its clock and counters */
    bool is_cancelled;        /* `poll_cancel` has returned a message */
    bool is_contended;        /* the last pass had too few undisturbed samples */
    bool is_privileged;       /* kernels can run in ring 0 */
    unsigned address_shift;   /* ADDRESS_BITS minus the virtual address bits available */
    /*
     * Where platform_run_code() sends the system calls of a hosted kernel. With 0 they fault in an
     * image, and reach Linux on the host.
     */
    uint64_t system_call_address;
    struct calibration calibration;
    struct text counter_checks; /* the JSON log of self_check_counters() */
    const struct job *job;
    const struct cpu_limits *limits; /* set by cpu_pool_open(); see bench/measure/cpu_limits.h */
    struct cpu_state *state;         /* private to the platform */
};

/* Returns whether the image owns the machine, and so has parked the SMT sibling of `cpu`. */
static inline bool cpu_is_isolated(const struct cpu_context *cpu)
{
    return cpu->is_privileged && !cpu_is_guest(&cpu->info);
}

/*
 * Initializes `cpu` for the calling CPU, and applies the machine settings of `job`. Returns false
 * and sets `error` on failure.
 */
bool platform_open(struct cpu_context *cpu, const struct job *job, struct error *error);

/* Undoes platform_open() for `cpu`. */
void platform_close(struct cpu_context *cpu);

/* Appends the machine record's "target", "topology", "board" and "state" for `cpu` to `out`. */
void platform_describe(const struct cpu_context *cpu, struct text *out);
/* Appends to `out` the members of "state" that are specific to `cpu`. */
void platform_describe_cpu(const struct cpu_context *cpu, struct text *out);
/* Appends the readable registers of `cpu` to `out`, as members of a "diagnostics" record. */
void platform_describe_registers(const struct cpu_context *cpu, struct text *out);

/*
 * Sets `*locations` to the CPUs that can be opened, in ascending order, and returns their count.
 * Core types are read only if `with_types`. The caller frees the array.
 */
size_t platform_list_cpus(struct cpu_context *initial_cpu, bool with_types,
                          struct cpu_location **locations);

/*
 * Opens `cpu`, of which only `location` and `job` are set. `initial_cpu` is the context from
 * platform_open(). Returns false and sets `error` on failure.
 */
bool platform_open_secondary(struct cpu_context *cpu, const struct cpu_context *initial_cpu,
                             struct error *error);

/* Undoes platform_open_secondary() for `cpu`. */
void platform_close_secondary(struct cpu_context *cpu);
/* Completes the set-up of `initial_cpu`. Call it after opening all CPUs, before any task runs. */
void platform_finish_open(struct cpu_context *initial_cpu);

/*
 * Applies the --speculation and --msr settings of the job of `cpu`, until `cpu` is closed. Call it
 * in a task on `cpu`, after all CPUs are open. Returns false and sets `error` on failure.
 */
bool platform_apply_settings(struct cpu_context *cpu, struct error *error);

struct task {
    struct cpu_context *cpu;
    void (*run)(struct task *task);
    void *context;
    struct text out;
};

/*
 * Runs the `count` `tasks` in parallel, each on its CPU, and waits for them. Returns false and sets
 * `error` if a CPU or a process was lost. With several tasks, only their writes to `out` and to
 * shared memory are certain to be visible afterwards.
 *
 * Only a task may pass its CPU to the functions below.
 */
bool platform_run_tasks(struct task *tasks, size_t count, struct error *error);

/* Returns `size` zeroed bytes that the tasks of a later platform_run_tasks() share. */
void *platform_allocate_shared(size_t size);

/* Frees the `size` bytes at `memory` that platform_allocate_shared() returned. */
void platform_free_shared(void *memory, size_t size);

/*
 * Blocks `cpu` until platform_wake(), but may return early. Returns false if another task was lost.
 * Call it outside a critical section.
 */
bool platform_wait(struct cpu_context *cpu);

/* Ends the current or next platform_wait() of `cpu`. */
void platform_wake(struct cpu_context *cpu);

/* Returns the time for which the task on `cpu` has been runnable but not running. */
double platform_get_preempted_seconds(const struct cpu_context *cpu);

/* Calls the `poll_cancel` of the job of `cpu` on a CPU that may do I/O. Returns its result. */
const char *platform_poll_cancel(struct cpu_context *cpu);

/*
 * Returns whether other tasks need `cpu` to call the firmware or to enforce a deadline. If `cpu` is
 * waiting in a critical section, it must leave the section to service them.
 */
bool platform_has_pending_requests(const struct cpu_context *cpu);

/* Services the pending requests of other tasks on `cpu`. */
void platform_service_requests(struct cpu_context *cpu);

struct region {
    uint64_t address, size; /* multiples of 4 KiB */
    enum {
        REGION_CODE,   /* a kernel can read and execute it */
        REGION_DATA,   /* a kernel can read and write it */
        REGION_BUFFER, /* the same, contiguous, with the job's memory type */
        /*
         * Like data, but not initialized, and Linux allocates each page on its first use. The
         * platform reduces `size` to a part of the free memory.
         */
        REGION_HEAP,
    } kind;
    uint64_t align; /* of a buffer's physical address, if the platform controls it */
    bool is_shared; /* a buffer that is the same memory for every task that maps this address */
    /*
     * A buffer whose memory platform_unmap() does not free. If `view` is set, platform_map() maps
     * that memory again, unchanged, for any task.
     */
    bool is_persistent;
    bool is_area; /* data that only kernels write to, and that the next job will map too */
    enum device device;
    /* A region of the same size whose memory this one maps again, or null. It outlives this. */
    const struct region *original;
    bool is_aliased;     /* a buffer that will be the `original` of another */
    bool is_executable;  /* a buffer that a kernel can also execute */
    bool needs_physical; /* a buffer that is unsupported if `physical` cannot be set */

    uint64_t requested_page_size; /* of a buffer: 4K, 2M or 1G */
    bool is_page_size_required;   /* no other page size may be substituted */

    /* Set by platform_map(). */
    bool is_unsupported; /* mapping failed since the target lacks the page size or device */
    uint8_t *view;       /* the engine's pointer to the memory; not for writing code */
    uint64_t page_size;  /* 0 if unknown */
    uint64_t physical;   /* of a buffer; 0 if unknown */
    /* The NUMA node that was requested, and the one that holds the entire region. */
    struct numa_node expected_node, node;
    bool is_misplaced; /* part of the region is known not to be on `expected_node` */
};

/*
 * Allocates `region` and maps it for the kernels of `cpu`. A code region is initialized from
 * `code`, and any other is zeroed. Returns false and sets `error` on failure.
 */
bool platform_map(struct cpu_context *cpu, struct region *region, const void *code,
                  struct error *error);

/* Unmaps and frees `region`, if platform_map() mapped it for `cpu`. */
void platform_unmap(struct cpu_context *cpu, struct region *region);

/* Frees the memory of the persistent `region`, as platform_map() set it. No task may be running. */
void platform_free_persistent(const struct region *region);

/*
 * Sets the platform's members of the `state` of a program that will run on `cpu`. Returns whether
 * its system calls can reach Linux at their normal cost, if `system_call_address` is 0.
 */
bool platform_open_runtime(struct cpu_context *cpu, struct runtime_state *state);

/* Releases what the program with `state` has acquired from the platform. */
void platform_close_runtime(const struct runtime_state *state);

/*
 * Starts on `cpu` those of the `count` `events` that are assigned to `pass`, and gives each a probe
 * or a failure reason. Stores the available disturbance probes in `probes`.
 */
void platform_start_counters(struct cpu_context *cpu, struct event *events, size_t count,
                             unsigned pass, struct disturbance_probes *probes);

/* Stops the counters that platform_start_counters() started on `cpu`. */
void platform_stop_counters(struct cpu_context *cpu);

/*
 * Enters a critical section on `cpu`: interrupts and firmware are suspended, as far as the platform
 * allows. A run that is in progress at `deadline`, a value of clock_read(), times out.
 */
void platform_enter_critical(struct cpu_context *cpu, uint64_t deadline);

/* Ends the critical section of `cpu`. */
void platform_leave_critical(struct cpu_context *cpu);

/*
 * Runs the emitted code at `entry` on `cpu`, in the job's ring, until it traps or times out, and
 * returns how it ended. Normal completion is also a trap: an undefined instruction at a known
 * address. The registers are unspecified on entry, and the code need not preserve any.
 */
struct run_exit platform_run_code(struct cpu_context *cpu, uint64_t entry);
