/* The metrics of one measurement: the events that they add to it, and their part of its record. */
#pragma once

#include "bench/measure/measurement.h"
#include "bench/record/quantity.h"

/* Sets `m->listed_count`, and appends the events that the job's metrics need on this CPU. */
void measurement_add_metric_events(struct measurement *m);

/*
 * Assigns each event of `m` a pass and a counter, keeping a metric's inputs together where they
 * fit. Returns the number of passes.
 */
unsigned measurement_assign_counters(struct measurement *m);

/* Returns whether the event at index `event` is the first in `m` that counts its metric input. */
bool measurement_is_first_input(const struct measurement *m, size_t event);

/* Sets `value` of the shown metric at `index`, and returns its name; null past the last. */
const char *measurement_get_metric(const struct measurement *m, size_t index,
                                   struct quantity *value);

/* Appends the fields "measurements", "advise" and "metrics" of the result of `m` to `out`. */
void measurement_write_metrics(const struct measurement *m, struct text *out);
