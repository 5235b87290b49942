/* One pass: the events that fit on the counters together, sampled until their values settle. */
#pragma once

#include "bench/measure/measurement.h"

/*
 * Starts the counters of pass `pass_index` of `m`, samples it, and fills in its events' counts. If
 * it returns false with `m->status.counters_lost` set, `m` is not stopped and may try again.
 */
bool pass_measure(struct measurement *m, unsigned pass_index);

/* Runs the kernel of `m`, counting nothing, until its CPU group has all its samples. */
bool pass_run_background_load(struct measurement *m);

/* The rest is for the files that implement or drive a pass. */

/* Two consecutive blocks of the harness, of which the second has `unroll` more copies. */
struct block_pair {
    size_t first_block; /* 0 for the kernel's pair, and for any other that is absent */
    uint64_t unroll, iteration_count;
    uint64_t target_ticks; /* duration that `iteration_count` must grow to; 0 once it is fixed */
};

/* Upper limits of a block on a CPU for which is_emulated_without_pmu() holds. */
#define EMULATED_ITERATIONS 64
#define EMULATED_UNROLL 24

/* A bound on the latency of a multiply, in cycles. */
#define MAX_MULTIPLY_LATENCY 32

enum { PAIR_KERNEL, PAIR_MARKERS, PAIR_ADD, PAIR_NOP, PAIR_MULTIPLY, PAIR_COUNT };

/* An event that this pass measures. */
struct pass_column {
    size_t event, probe;
    bool is_estimated; /* cycles, derived from the clock and the reference chains */

    /* For an event that is a fraction in PERF_METRICS. */
    size_t metrics_probe;
    size_t round_count, reset_count; /* rounds sampled, and those in which the slots were reset */
    double min_slots[2];             /* of each block, in those rounds */
};

/* For each column, `capacity` counts of the shorter block and then as many of the longer. */
struct sample_buffer {
    double *values;
    size_t first, count, capacity; /* those before `first` turned out to be warm-up */
};

struct pass {
    struct measurement *m;
    unsigned index;
    struct harness harness;
    struct block_pair pairs[PAIR_COUNT];
    struct pass_column columns[MAX_PROBES]; /* `column_count` for events, then one for the clock */
    size_t column_count;
    size_t clock_probe;

    struct sample_buffer clean;
    struct sample_buffer disturbed; /* reported only if there are too few clean ones */
    double *scratch;
    size_t attempt_count, warm_up_count, restart_count;
    uint64_t disturbed_by_kind[DISTURBANCE_COUNT];
    uint64_t round_ticks;
    uint64_t pause_count; /* that the longer block has over the shorter */

    /* For a pass that estimates cycles. */
    double cycles_per_tick;                                         /* in the last round */
    unsigned multiply_latency, latency_votes[MAX_MULTIPLY_LATENCY]; /* in cycles */
    double best_nop_cycles, min_nop_rate;
    bool chains_agreed;            /* in some round so far */
    unsigned cooldown_round_count; /* rounds still to drop after a contended one */

    struct run_exit run_exit; /* of the last run */
    bool has_unpaired_markers;
    bool is_warm_up_short;    /* the time budget ended before --warm-up rounds had run */
    bool has_stopped_waiting; /* --quiet-wait ended the sampling */
    bool is_all_noisy;        /* too few samples were clean for any count to be trusted */
};

/* Returns a pass of `m` with only the kernel's two blocks, and no probe. The caller frees it. */
struct pass *pass_create_for_kernel(struct measurement *m);

/*
 * Sets the status of `pass->m` after pass_run_rounds(), pass_calibrate() or pass_sample() failed,
 * and returns false. Call it outside the critical section.
 */
bool pass_report_failure(struct pass *pass);

/* Runs `round_count` rounds of `pass`, inside the critical section. */
bool pass_run_rounds(struct pass *pass, size_t round_count);

/* Grows the iteration count of each pair of `pass` to its target, inside the critical section. */
bool pass_calibrate(struct pass *pass);

/* Warms up and samples `pass` until it settles or time runs out, inside the critical section. */
bool pass_sample(struct pass *pass);

/* Returns what `probe` counted for one copy of pair `pair_index` in `round` of the last run. */
double pass_get_reference_cost(const struct pass *pass, size_t pair_index, size_t round,
                               size_t probe);

/*
 * Returns whether the reference chains show that no SMT sibling or clock change disturbed `round`.
 * Updates `pass->cycles_per_tick`, and discards earlier samples that `round` proves wrong.
 */
bool pass_check_uncontended(struct pass *pass, size_t round);

/* Returns whether `nop_cycles` for an iteration of the NOPs is slower than the best of `cpu`. */
bool pass_is_below_baseline(const struct cpu_context *cpu, double nop_cycles);

/* Initializes the reference loops of `pass` from the CPU's calibration, if that is valid. */
void pass_load_calibration(struct pass *pass);

/* Updates the CPU's calibration from `pass`, if that ran its reference chains undisturbed. */
void pass_save_calibration(const struct pass *pass);

/* Returns a mask of the kinds of disturbance in `round` of the last run, and counts its SMIs. */
unsigned pass_read_disturbances(const struct pass *pass, size_t round);

/* Adds `round` of the last run to the clean or the disturbed samples of `pass`. */
void pass_add_round(struct pass *pass, size_t round);

/* Returns `negligible` for the series of `column`: half of `tolerance` times a sample's cycles. */
double pass_get_negligible_count(const struct pass *pass, const struct sample_buffer *samples,
                                 size_t column, double tolerance);

/* Returns the values of `column` in `samples`, with their resolution and tolerance. */
struct series pass_get_series(const struct pass *pass, const struct sample_buffer *samples,
                              size_t column);

/* Returns the cycles that an iteration of the loop of `m` can take besides the kernel's copies. */
unsigned pass_get_loop_cycles(const struct measurement *m);

/* Reduces the samples of `pass` to counts, and marks unreliable ones as noisy. */
void pass_reduce(struct pass *pass);

/* Returns the number of copies that the longer block of `pair` runs more than the shorter. */
static inline double pass_get_pair_copies(const struct block_pair *pair)
{
    return (double)pair->unroll * (double)pair->iteration_count;
}

/* Returns the ticks that `block` took in `round` of the last run of `pass`. */
static inline uint64_t pass_get_ticks(const struct pass *pass, size_t round, size_t block)
{
    return harness_get_count(&pass->harness, round, block, pass->clock_probe);
}
