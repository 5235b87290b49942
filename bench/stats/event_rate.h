/* The mean rate of a repeated event, from the intervals between its occurrences. */
#pragma once

#include "bench/record/quantity.h"

/* Zeroed when empty. */
struct interval_sums {
    size_t count;
    double sum, square_sum;
};

/* Adds an interval of `duration` to `sums`. Another CPU may poll `sums->count` meanwhile. */
void interval_sums_add(struct interval_sums *sums, double duration);

/*
 * Returns the events in one unit of duration, with half of their 95% confidence interval as the
 * uncertainty; or a reason, if `sums` has too few intervals.
 */
struct quantity interval_sums_get_rate(const struct interval_sums *sums);
