/* Keeps the result of each placement, and combines them into one count for each event. */
#pragma once

#include "bench/validate/placements.h"

/*
 * Appends a copy of the counts, metrics and message of `m` to `placements`, allocated in `arena`.
 */
void placement_results_add(struct placements *placements, const struct measurement *m,
                           struct arena *arena);

/* Returns the count of `event` in the last of `placements`. It is noisy if that was disturbed. */
struct quantity placement_results_get_last(const struct placements *placements,
                                           const struct cpu_context *cpu, size_t event);

/* If `placements` has over `max_count`, removes the oldest disturbed one, or else the last. */
void placement_results_trim(struct placements *placements, const struct cpu_context *cpu,
                            size_t max_count);

/*
 * Returns how many of `placements` were uncontended, judged by the best baseline of `cpu` so far.
 */
size_t placement_results_count_undisturbed(const struct placements *placements,
                                           const struct cpu_context *cpu);

/*
 * Fills `values` with those of one event or metric in the usable `placements`, and returns their
 * number. `column` is the index of an event of `m`, or its `event_count` plus that of a metric.
 */
size_t placement_results_get_values(const struct placements *placements,
                                    const struct measurement *m, size_t column, double *values);

/*
 * Sets the counts and the status of `m` from all `placements`. Unless `accepts_few` is set, `m` is
 * noisy if disturbances left fewer than MIN_PLACEMENTS_FOR_SPREAD.
 */
void placement_results_combine(const struct placements *placements, struct measurement *m,
                               bool accepts_few);
