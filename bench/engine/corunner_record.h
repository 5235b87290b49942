/* Writes the throughput of a step's co-runners. */
#pragma once

#include "bench/measure/measurement.h"
#include "bench/plan/schedule.h"

/*
 * Appends "with_rate" to the open result of `m` in `out`, if `m` is complete and the co-runners of
 * `step` were timed. The group of `m` must be closed.
 */
void corunner_write_rate(const struct measurement *m, const struct step *step, struct text *out);
