/* Runs a plan item that is a cache experiment. */
#pragma once

#include "bench/measure/measurement.h"
#include "bench/plan/schedule.h"

/*
 * Runs the experiment of `m`, unless `m` is already stopped, and appends its "cache" record to
 * `out`. In the portrait, a "figure" record follows.
 */
void cache_run_step(struct measurement *m, const struct schedule *schedule, const struct step *step,
                    struct text *out);
