/* Checks a CPU's counters and clock before the engine relies on them. */
#pragma once

#include "bench/platform/platform.h"

/*
 * The fractions by which a counter may differ from a known count, and from a reference event or the
 * clock.
 */
#define CHECK_TOLERANCE_EXACT 0.001
#define CHECK_TOLERANCE_TIMED 0.03

/* Returns whether `value`, a count for one add, is close enough to `expected` for `reference`. */
bool self_check_is_within_tolerance(enum check_reference reference, double value, double expected);

/*
 * Disables each counter of `cpu` that is dead or wrong, and logs all attempts in `counter_checks`.
 */
void self_check_counters(struct cpu_context *cpu);

/* Returns the number of ticks by which this CPU's clock advances at a time. */
uint64_t self_check_measure_clock_step(void);
