/* Adds a pass for events that fit the PMU, but not the counters that the system had free. */
#pragma once

#include "bench/measure/measurement.h"

/*
 * Discards the counts of the events on `counter` in pass `pass` of `m`. With `may_retry`, moves
 * them to a new last pass, unless they were deferred before or a CPU group must keep its passes in
 * step. An event that is not moved gets `reason`.
 */
void deferral_discard_counter(struct measurement *m, unsigned pass, uint64_t counter,
                              bool may_retry, const char *reason);

/*
 * Defers the events of pass `pass` of `m` for which platform_start_counters() had no counter free.
 */
void deferral_move_unscheduled(struct measurement *m, unsigned pass);
