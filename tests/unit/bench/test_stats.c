#include "bench/measure/self_check.h"
#include "bench/stats/stats.h"
#include "tests/unit/support/unit.h"

#include <math.h>

#define SAMPLE_COUNT 64
#define COPIES 1000
#define OVERHEAD 80

static double shorter[SAMPLE_COUNT], longer[SAMPLE_COUNT], scratch[SAMPLE_COUNT];
static struct series series;
static uint64_t seed = 8;

static double draw_uniform(void)
{
    return (double)(random_next(&seed) % 10000) / 10000;
}

/* `cost` gives what a copy takes in one block of one sample. */
static struct summary summarize_costs(double (*cost)(size_t sample), enum statistic statistic)
{
    for (size_t i = 0; i < SAMPLE_COUNT; i++) {
        shorter[i] = OVERHEAD + COPIES * cost(i);
        longer[i] = OVERHEAD + 2 * COPIES * cost(i);
    }
    series =
        (struct series){shorter, longer, SAMPLE_COUNT, scratch, COPIES, true, .tolerance = 0.01};
    return stats_summarize(&series, statistic);
}

static double cost_with_outliers(size_t sample)
{
    return 3 + draw_uniform() / 200 + (sample % 16 == 5 ? 50 * draw_uniform() : 0);
}

static double cost_bimodal(size_t)
{
    return draw_uniform() < 0.6 ? 3 : 5;
}

static double cost_drifting(size_t sample)
{
    return 3 + (double)sample / SAMPLE_COUNT;
}

static double cost_scattered(size_t)
{
    return 3 + draw_uniform() + draw_uniform();
}

static double cost_tiny(size_t)
{
    return 0.1;
}

static double draw_normal(void)
{
    double sum = -6;
    for (int i = 0; i < 12; i++)
        sum += draw_uniform();
    return sum;
}

/* Four copies take 15,000 cycles, of which 0.5% is negligible. */
TEST(test_stats_summarize_rare_event_is_steady)
{
    static const struct {
        double count, jitter;
    } cases[] = {{0, 0.5}, {0.5, 0.5}, {4, 3}, {20, 10}, {100, 40}};
    for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
        int covered_count = 0;
        for (int trial = 0; trial < 100; trial++) {
            for (size_t j = 0; j < SAMPLE_COUNT; j++) {
                shorter[j] = round(500 + cases[i].count + cases[i].jitter * draw_normal());
                longer[j] = round(500 + 2 * cases[i].count + cases[i].jitter * draw_normal());
            }
            series = (struct series){shorter, longer, SAMPLE_COUNT,      scratch,
                                     4,       true,   .tolerance = 0.01, .negligible = 75};
            struct summary summary = stats_summarize(&series, STATISTIC_MEDIAN);
            assert_int_equal(summary.stability, STABILITY_STEADY);
            covered_count +=
                fabs(4 * summary.value - cases[i].count) <= 4 * summary.uncertainty + 0.5;
        }
        assert_in_range(covered_count, 90, 100);
    }
    for (size_t j = 0; j < SAMPLE_COUNT; j++)
        longer[j] += j < SAMPLE_COUNT / 2 ? 0 : 400;
    assert_int_equal(stats_summarize(&series, STATISTIC_MEDIAN).stability, STABILITY_DRIFT);
}

TEST(test_stats_summarize_median_ignores_outliers)
{
    for (int i = 0; i < 200; i++) {
        struct summary summary = summarize_costs(cost_with_outliers, STATISTIC_MEDIAN);
        assert_int_equal(summary.stability, STABILITY_STEADY);
        assert_true(fabs(summary.value - 3) < 0.01);
        assert_true(summary.min <= summary.value && summary.value <= summary.max);
    }
}

TEST(test_stats_summarize_detects_two_peaks)
{
    int bimodal_count = 0;
    for (int i = 0; i < 200; i++) {
        struct summary summary = summarize_costs(cost_bimodal, STATISTIC_MEDIAN);
        assert_int_not_equal(summary.stability, STABILITY_STEADY);
        bimodal_count +=
            summary.stability == STABILITY_BIMODAL && summary.first == 3 && summary.second == 5;
    }
    assert_true(bimodal_count >= 195);
}

TEST(test_stats_summarize_separates_drift_from_spread)
{
    assert_int_equal(summarize_costs(cost_drifting, STATISTIC_MEDIAN).stability, STABILITY_DRIFT);
    for (int i = 0; i < 200; i++)
        assert_int_equal(summarize_costs(cost_scattered, STATISTIC_MEDIAN).stability,
                         STABILITY_SPREAD);
}

TEST(test_stats_summarize_detects_coarse_clock)
{
    assert_int_equal(summarize_costs(cost_tiny, STATISTIC_MEDIAN).stability, STABILITY_STEADY);
    series.resolution = 25;
    assert_int_equal(stats_summarize(&series, STATISTIC_MEDIAN).stability, STABILITY_COARSE);
}

TEST(test_stats_summarize_reduces_each_block_first)
{
    assert_true(fabs(summarize_costs(cost_bimodal, STATISTIC_MIN).value - 3) < 1e-9);
    assert_true(fabs(summarize_costs(cost_bimodal, STATISTIC_MAX).value - 5) < 1e-9);
    assert_true(fabs(summarize_costs(cost_drifting, STATISTIC_MEAN).value -
                     (3 + 31.5 / SAMPLE_COUNT)) < 1e-9);
    assert_true(fabs(summarize_costs(cost_with_outliers, STATISTIC_TRIMMED).value - 3) < 0.01);
}

TEST(test_stats_summarize_outlier_destabilizes_mean_and_max)
{
    assert_int_equal(summarize_costs(cost_tiny, STATISTIC_MEAN).stability, STABILITY_STEADY);
    longer[7] *= 100;
    assert_int_equal(stats_summarize(&series, STATISTIC_MEAN).stability, STABILITY_SPREAD);
    assert_int_equal(stats_summarize(&series, STATISTIC_MAX).stability, STABILITY_SPREAD);
    assert_int_equal(stats_summarize(&series, STATISTIC_MIN).stability, STABILITY_STEADY);
    assert_int_equal(stats_summarize(&series, STATISTIC_MEDIAN).stability, STABILITY_STEADY);
}

TEST(test_self_check_accepts_near_zero_reference_counts)
{
    assert_true(self_check_is_within_tolerance(REFERENCE_EVENT, 0, 0) &&
                self_check_is_within_tolerance(REFERENCE_EVENT, -0.002, 0.004));
    assert_true(self_check_is_within_tolerance(REFERENCE_EVENT, 6.1, 6));
    assert_false(self_check_is_within_tolerance(REFERENCE_EVENT, 0, 1) ||
                 self_check_is_within_tolerance(REFERENCE_EVENT, 1, 0));
    assert_false(self_check_is_within_tolerance(REFERENCE_CLOCK, 0.52, 0.5) ||
                 self_check_is_within_tolerance(REFERENCE_NONE, 0, 0));
    assert_false(self_check_is_within_tolerance(REFERENCE_INSTRUCTIONS, 1.002, 1));
}
