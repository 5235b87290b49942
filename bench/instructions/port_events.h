/* Counts an instruction's uops and their execution ports, on CPUs that have such events. */
#pragma once

#include "bench/measure/measurement.h"

/* Returns the job's events, then the uop and port events of the CPU of `m`, in the arena of `m`. */
struct string_list port_events_list(struct measurement *m);

/*
 * Appends "ports", "uops" and "counts" to `out`: the counts of those events in `m`, divided by
 * `copies`. `is_upper_bound` marks them as including helper instructions.
 */
void port_events_write(const struct measurement *m, double copies, bool is_upper_bound,
                       struct text *out);
