#include "bench/stats/stats.h"

#include "lib/libc.h"

/* A count for one copy that is further below zero than this is not the harness's jitter. */
#define MIN_NEGATIVE 0.05
/* The smallest fraction of the samples in a peak, and the tolerances between two peaks. */
#define MIN_PEAK_FRACTION 0.2
#define PEAK_DISTANCE 3
/* With a margin of 1, one stationary series in 200 would be classified as drifting. */
#define DRIFT_MARGIN 1.5

static int compare_doubles(const void *a, const void *b)
{
    double x = *(const double *)a, y = *(const double *)b;
    return (x > y) - (x < y);
}

static double get_sorted_median(const double *sorted, size_t count)
{
    return (sorted[(count - 1) / 2] + sorted[count / 2]) / 2;
}

double stats_get_median(double *values, size_t count)
{
    qsort(values, count, sizeof(*values), compare_doubles);
    return get_sorted_median(values, count);
}

struct interval stats_get_interval(double *values, size_t count)
{
    double median = stats_get_median(values, count);
    size_t outlier_count = count > 3 ? (count - 3) / 4 : 0;
    return (struct interval){
        median, MAX(median - values[outlier_count], values[count - 1 - outlier_count] - median)};
}

/* Sorts the differences of `count` samples from `first` into `scratch`. Returns their median. */
static double sort_differences(const struct series *series, size_t first, size_t count)
{
    for (size_t i = 0; i < count; i++)
        series->scratch[i] = series->longer[first + i] - series->shorter[first + i];
    return stats_get_median(series->scratch, count);
}

static const double *sort_block(const struct series *series, const double *block)
{
    memcpy(series->scratch, block, series->count * sizeof(*block));
    stats_get_median(series->scratch, series->count);
    return series->scratch;
}

/* The median's 95% confidence interval runs from this rank to its mirror: n/2 - 0.98 sqrt(n). */
static size_t get_confidence_rank(size_t count)
{
    size_t root = 0;
    while (root * root < count)
        root++;
    return count / 2 > root ? count / 2 - root : 0;
}

static double get_half_interval(const double *sorted, size_t count)
{
    size_t rank = get_confidence_rank(count);
    return (sorted[count - 1 - rank] - sorted[rank]) / 2;
}

/* The rank of a median has a standard deviation of sqrt(n) / 2. */
double stats_get_median_variance(const double *sorted, size_t count)
{
    double rank_distance = (double)(count - 1 - 2 * get_confidence_rank(count));
    double slope = get_half_interval(sorted, count) / rank_distance;
    return slope * slope * (double)count;
}

/* By Newton's method, since an image has no libm, and loading it would slow every command. */
double stats_get_square_root(double value)
{
    if (value <= 0)
        return 0;
    double root = MAX(value, 1), next = (root + value / root) / 2;
    while (next < root) {
        root = next;
        next = (root + value / root) / 2;
    }
    return root;
}

static double reduce_block(const struct series *series, const double *block,
                           enum statistic statistic)
{
    const double *sorted = sort_block(series, block);
    if (statistic == STATISTIC_MIN || statistic == STATISTIC_MAX)
        return sorted[statistic == STATISTIC_MIN ? 0 : series->count - 1];
    size_t trim_count = statistic == STATISTIC_TRIMMED ? series->count / 5 : 0;
    double sum = 0;
    for (size_t i = trim_count; i < series->count - trim_count; i++)
        sum += sorted[i];
    return sum / (double)(series->count - 2 * trim_count);
}

/* Returns the count that the harness adds to a block. */
static double get_overhead(const struct series *series)
{
    size_t low = series->count / 10;
    double shorter = sort_block(series, series->shorter)[low];
    return series->is_doubled ? 2 * shorter - sort_block(series, series->longer)[low] : shorter;
}

/*
 * Returns true, and sets the peaks in `summary`, if the samples form two groups whose interquartile
 * ranges are smaller than the gap between them. Only the longer block is examined: the difference
 * of two bimodal blocks has four peaks.
 */
static bool find_peaks(const struct series *series, double tolerance, struct summary *summary)
{
    size_t count = series->count;
    size_t min_peak_size = MAX((size_t)((double)count * MIN_PEAK_FRACTION), 2);
    if (count < 2 * min_peak_size)
        return false;
    const double *sorted = sort_block(series, series->longer);
    size_t split = min_peak_size;
    for (size_t i = min_peak_size; i <= count - min_peak_size; i++)
        if (sorted[i] - sorted[i - 1] > sorted[split] - sorted[split - 1])
            split = i;
    const double *upper = sorted + split;
    size_t upper_count = count - split;
    double gap = upper[0] - upper[-1];
    double widths = sorted[split * 3 / 4] - sorted[split / 4] + upper[upper_count * 3 / 4] -
                    upper[upper_count / 4];
    double blocks = series->is_doubled ? 2 : 1;
    /* Adjacent readings, such as 3 misses and 4, are not peaks. */
    double min_gap = 2 * MAX(series->resolution, 1);
    if (gap <= MAX(PEAK_DISTANCE * tolerance * blocks, min_gap) || gap <= widths)
        return false;

    double peaks[] = {get_sorted_median(sorted, split), get_sorted_median(upper, upper_count)};
    double overhead = get_overhead(series);
    summary->first = (peaks[0] - overhead) / blocks;
    summary->second = (peaks[1] - overhead) / blocks;
    summary->first_peak_fraction = (double)split / (double)count;
    return true;
}

static bool find_drift(const struct series *series, double tolerance, struct summary *summary)
{
    size_t half = series->count / 2;
    if (half < 4)
        return false;
    double earlier = sort_differences(series, 0, half);
    double uncertainty = get_half_interval(series->scratch, half);
    double later = sort_differences(series, series->count - half, half);
    uncertainty += get_half_interval(series->scratch, half);
    if (__builtin_fabs(later - earlier) <=
        MAX(2 * tolerance, series->resolution) + DRIFT_MARGIN * uncertainty)
        return false;
    summary->first = earlier;
    summary->second = later;
    return true;
}

/*
 * Reduces each block separately: the minimum difference would pair an undisturbed block with a
 * disturbed one.
 */
static double reduce_blocks(const struct series *series, enum statistic statistic)
{
    return reduce_block(series, series->longer, statistic) -
           reduce_block(series, series->shorter, statistic);
}

/*
 * One outlier moves a mean or an extreme, and not the median's interval. So these must also agree
 * between parts of the samples. Half the range of four quarters' means is about two standard
 * errors.
 */
static void widen_uncertainty(const struct series *series, enum statistic statistic,
                              struct summary *summary)
{
    size_t part_count = MIN(series->count, statistic == STATISTIC_MEAN ? 4 : 2);
    double low = 0, high = 0;
    for (size_t i = 0; i < part_count; i++) {
        size_t first = series->count * i / part_count;
        struct series part = *series;
        part.shorter += first;
        part.longer += first;
        part.count = series->count * (i + 1) / part_count - first;
        double value = reduce_blocks(&part, statistic);
        low = i ? MIN(low, value) : value;
        high = i ? MAX(high, value) : value;
    }
    summary->first = MIN(summary->first, low);
    summary->second = MAX(summary->second, high);
    summary->uncertainty = MAX(summary->uncertainty, (high - low) / 2);
}

static enum stability classify_stability(const struct series *series, struct summary *summary)
{
    double magnitude = MAX(__builtin_fabs(summary->value), series->total);
    double tolerance = MAX(series->tolerance * magnitude, MIN_VISIBLE_COUNT * series->copies);
    if (find_drift(series, tolerance, summary))
        return STABILITY_DRIFT;
    if (find_peaks(series, tolerance, summary))
        return STABILITY_BIMODAL;
    if (series->resolution / 2 > tolerance)
        return STABILITY_COARSE;
    if (series->total == 0 &&
        summary->value + summary->uncertainty < -MIN_NEGATIVE * series->copies)
        return STABILITY_NEGATIVE;
    return summary->uncertainty > tolerance ? STABILITY_SPREAD : STABILITY_STEADY;
}

/* A rare event never reaches a small relative uncertainty, so a small absolute error is steady. */
static void tolerate_negligible_error(const struct series *series, struct summary *summary)
{
    double uncertainty = MAX(summary->uncertainty, -summary->value);
    uncertainty = MAX(uncertainty, __builtin_fabs(summary->first - summary->value));
    uncertainty = MAX(uncertainty, __builtin_fabs(summary->second - summary->value));
    if (summary->stability == STABILITY_STEADY || uncertainty > series->negligible)
        return;
    summary->uncertainty = uncertainty;
    summary->stability = STABILITY_STEADY;
}

struct summary stats_summarize(const struct series *series, enum statistic statistic)
{
    const double *sorted = series->scratch;
    size_t count = series->count, last = count - 1, rank = get_confidence_rank(count);
    struct summary summary = {.value = sort_differences(series, 0, count)};
    summary.min = sorted[0];
    summary.max = sorted[last];
    summary.first = sorted[rank];
    summary.second = sorted[last - rank];
    summary.uncertainty = MAX(get_half_interval(sorted, count), series->resolution / 2);
    summary.scatter =
        MIN(sorted[last - last / 4] - summary.value, summary.value - sorted[last / 4]);
    if (statistic != STATISTIC_MEDIAN && statistic != STATISTIC_TRIMMED)
        widen_uncertainty(series, statistic, &summary);
    summary.stability = classify_stability(series, &summary);
    tolerate_negligible_error(series, &summary);
    summary.overhead = get_overhead(series);
    summary.block_medians[0] = get_sorted_median(sort_block(series, series->shorter), count);
    summary.block_medians[1] = get_sorted_median(sort_block(series, series->longer), count);
    if (statistic != STATISTIC_MEDIAN)
        summary.value = reduce_blocks(series, statistic);

    double *totals[] = {&summary.value, &summary.min,    &summary.max,    &summary.uncertainty,
                        &summary.first, &summary.second, &summary.scatter};
    for (size_t i = 0; i < ARRAY_SIZE(totals); i++)
        *totals[i] /= series->copies;
    return summary;
}
