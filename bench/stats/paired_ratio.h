/* The ratio of two costs that were measured in pairs, under each of several conditions. */
#pragma once

#include "bench/record/quantity.h"

struct cost_pair {
    double baseline, other;
    size_t stratum; /* the index of the condition, such as a code alignment */
};

/*
 * Returns the ratio of the other cost to the baseline, each averaged over `stratum_count` strata.
 * The ratio within a stratum is the median over its `pairs`, so outliers have no effect. The
 * uncertainty is the half-width of a confidence interval of at least 99%. There is a reason instead
 * if a stratum has too few of the `count` pairs, or if its baseline is about 0.
 */
struct quantity paired_ratio_estimate(const struct cost_pair *pairs, size_t count,
                                      size_t stratum_count);
