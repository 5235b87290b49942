#include "bench/stats/paired_ratio.h"

#include "bench/stats/stats.h"
#include "lib/libc.h"

#define MIN_STRATUM_PAIRS 3
/* Standard errors. Beyond 2.6, it allows for their own error and for repeated estimates. */
#define COVERAGE_FACTOR 3

struct stratum {
    size_t count;
    double baseline, ratio, ratio_variance;
};

static struct stratum reduce_stratum(const struct cost_pair *pairs, size_t count, size_t index,
                                     double *scratch)
{
    struct stratum stratum = {};
    double *baselines = scratch, *ratios = scratch + count;
    for (const struct cost_pair *pair = pairs; pair < pairs + count; pair++) {
        if (pair->stratum != index || pair->baseline < MIN_VISIBLE_COUNT)
            continue;
        baselines[stratum.count] = pair->baseline;
        ratios[stratum.count++] = pair->other / pair->baseline;
    }
    if (stratum.count < MIN_STRATUM_PAIRS)
        return stratum;
    stratum.baseline = stats_get_median(baselines, stratum.count);
    stratum.ratio = stats_get_median(ratios, stratum.count);
    stratum.ratio_variance = stats_get_median_variance(ratios, stratum.count);
    return stratum;
}

struct quantity paired_ratio_estimate(const struct cost_pair *pairs, size_t count,
                                      size_t stratum_count)
{
    double *scratch = xrealloc(nullptr, (2 * count + 1) * sizeof(*scratch));
    double baseline_sum = 0, other_sum = 0, variance = 0;
    bool has_enough = true;
    for (size_t i = 0; i < stratum_count; i++) {
        struct stratum stratum = reduce_stratum(pairs, count, i, scratch);
        has_enough &= stratum.count >= MIN_STRATUM_PAIRS;
        baseline_sum += stratum.baseline;
        other_sum += stratum.baseline * stratum.ratio;
        variance += stratum.baseline * stratum.baseline * stratum.ratio_variance;
    }
    free(scratch);
    if (!has_enough)
        return (struct quantity){.reason = "too few pairs have a baseline above 0"};
    return (struct quantity){
        .value = other_sum / baseline_sum,
        .uncertainty = COVERAGE_FACTOR * stats_get_square_root(variance) / baseline_sum,
    };
}
