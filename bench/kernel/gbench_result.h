/* What a Google Benchmark instance adds to its result: counters, a label and an amount of work. */
#pragma once

#include "bench/kernel/gbench_report.h"
#include "bench/record/quantity.h"

struct gbench_result {
    struct gbench_report report; /* without the counter that became `work` */
    uint64_t work;               /* of one iteration, or 0 */
    const char *work_unit;
};

/* Returns a result in `arena` from `report`, which is in a program's memory and so is untrusted. */
struct gbench_result *gbench_result_create(struct arena *arena, const struct gbench_report *report);

/*
 * Appends the counters of `result` to the open "outputs" object in `out`. Rates are divided by
 * `time`, the nanoseconds of one iteration, unless the benchmark reports a manual time.
 */
void gbench_result_write_counters(const struct gbench_result *result, struct quantity time,
                                  struct text *out);

/* Appends the members "label" and "benchmark" of `result` to the open record in `out`. */
void gbench_result_write_details(const struct gbench_result *result, struct text *out);
