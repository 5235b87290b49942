/* The total of a step's results over several CPUs. */
#pragma once

#include "bench/plan/schedule.h"
#include "bench/platform/platform.h"

/*
 * Appends the total of `step` to `out`. `parts` has the result record of each measuring member, and
 * `cpu` is any open CPU.
 */
void total_write_record(const struct schedule *schedule, const struct step *step,
                        const struct cpu_context *cpu, const struct text *parts, struct text *out);
