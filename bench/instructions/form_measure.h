/* Measures one instruction form, and writes its row of the instruction table. */
#pragma once

#include "bench/measure/measurement.h"
#include "bench/plan/schedule.h"

/*
 * Measures the form in the item of `m`, unless `m` has stopped, and appends its `instruction`
 * record for `step` of `schedule` to `out`.
 */
void form_measure(struct measurement *m, const struct schedule *schedule, const struct step *step,
                  struct text *out);
