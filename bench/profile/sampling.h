/* What `profile` and `trace` share. Both sample a kernel after its ordinary measurement. */
#pragma once

#include "bench/measure/measurement.h"
#include "bench/platform/sampler.h"

/*
 * Adjusts the ordinary measurement of the open `m`: ignores --samples, which applies to the profile
 * or trace, and takes few samples of a long kernel. Returns false if a run failed.
 */
bool sampling_prepare(struct measurement *m);

/*
 * Loads `harness`, whose probes are set, with the single `block` of `iteration_count` iterations.
 * Returns false if that stopped `m`.
 */
bool sampling_load_block(struct measurement *m, struct harness *harness, struct block block,
                         uint64_t iteration_count);

/* Sets STATUS_ERROR with the formatted reason for a missing record. The counts stay valid. */
void sampling_set_error(struct measurement *m, const char *format, ...) PRINTF(2);

/* Opens a record of `type` in `out`, with the item and CPU of `m`. Returns its start offset. */
size_t sampling_open_record(const struct measurement *m, const char *type, struct text *out);

/* A probe that reads the log cursor, for sampling_is_in_block(). */
extern const struct probe sampling_bracket_probe;

/*
 * Returns true if the running `harness` has read `probe`, the index of a bracket probe, at the
 * start of a block but not yet at its end.
 */
bool sampling_is_in_block(const struct harness *harness, size_t probe);

/*
 * Runs `round_count` rounds of `harness` in a new critical section with the full timeout. If
 * `period` is not 0, the open sampler first interrupts after it. Returns false if `m` stopped.
 */
bool sampling_run_rounds(struct measurement *m, struct harness *harness, size_t round_count,
                         uint64_t period);

/* The mean duration of a round, and of its first block between the readings. */
struct round_timing {
    uint64_t round_ticks, block_ticks;
};

/*
 * Sets `*timing` for the loaded `harness`, in which `clock_probe` is the index of
 * harness_clock_probe. Returns false if `m` stopped.
 */
bool sampling_time_rounds(struct measurement *m, struct harness *harness, size_t clock_probe,
                          struct round_timing *timing);

/*
 * Returns a random period from 0.5 to 1.5 times `mean`, and advances the generator's `*state`. The
 * jitter prevents aliasing with a loop in the kernel.
 */
uint64_t sampling_jitter_period(uint64_t *state, uint64_t mean);
