/* Writes the "result" record of a measurement. */
#pragma once

#include "bench/measure/measurement.h"
#include "bench/plan/schedule.h"

/* Returns the verdict of `m` on `expectation`, and sets `count` to the count that it concerns. */
enum verdict result_get_verdict(const struct measurement *m, const struct expectation *expectation,
                                const struct event_result **count);

/*
 * Appends the result of `m`, a member of `step`, to `out`. Returns its offset, for record_close().
 */
size_t result_open_record(const struct measurement *m, const struct schedule *schedule,
                          const struct step *step, struct text *out);

/* Appends the fields "kernel", "summarised" and "params" of `item` to `out`. */
void result_write_item(const struct plan_item *item, struct text *out);

/* Appends "cpus" to `out` if `step` has a total, and "with" if it has co-runners. */
void result_write_group(const struct schedule *schedule, const struct step *step, struct text *out);

/*
 * Appends the unit of a rate of `work_unit` to `unit`: GB/s for bytes, and otherwise units per
 * second. Returns the factor that converts work per nanosecond to it.
 */
double result_get_rate_unit(const char *work_unit, struct text *unit);

/* Appends those of "page_size", "physical" and "node" that are known for `region` to `out`. */
void result_write_pages(const struct region *region, struct text *out);
