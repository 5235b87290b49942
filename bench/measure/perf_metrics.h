/*
 * Events that the CPU reports as fractions of the slots counter, in Intel's PERF_METRICS. A
 * fraction covers all slots since both were reset, so a block resets them and reads them once.
 */
#pragma once

#include "bench/measure/pass.h"

/*
 * Restricts each of the `count` `events` that counts slots to the counter that the fractions use,
 * so that it does not occupy a second one.
 */
void perf_metrics_share_counter(struct event *events, size_t count);

/* Returns the slots that the fraction in `column` counted in `block` of `round` of the last run. */
double perf_metrics_get_count(const struct pass *pass, const struct pass_column *column,
                              size_t round, size_t block);

/*
 * Returns false, and rejects the event of `column`, unless most rounds reset the slots between
 * blocks.
 */
bool perf_metrics_check_reset(const struct pass *pass, const struct pass_column *column);

/* Sets the resolution of `series`, and the total that its tolerance refers to, from `column`. */
void perf_metrics_set_resolution(const struct pass_column *column, struct series *series);

/* Adds `round` of the last run to the reset count and the minimum slots of `column`. */
void perf_metrics_record_round(const struct pass *pass, struct pass_column *column, size_t round);
