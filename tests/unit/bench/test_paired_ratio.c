#include "bench/stats/paired_ratio.h"
#include "bench/stats/stats.h"
#include "tests/unit/support/unit.h"

#include <math.h>

#define STRATUM_COUNT 4
#define PAIR_COUNT 64

static struct cost_pair pairs[PAIR_COUNT];
static uint64_t seed = 16;

static double draw_uniform(void)
{
    return (double)(random_next(&seed) % 10000) / 10000;
}

/* Returns a factor within 1% of 1, or in one case of ten a disturbance of up to 2. */
static double draw_error(void)
{
    return draw_uniform() < 0.1 ? 1 + draw_uniform() : 0.99 + 0.02 * draw_uniform();
}

static struct quantity estimate_disturbed(double true_ratio)
{
    for (size_t i = 0; i < PAIR_COUNT; i++) {
        double cost = 1000 * (1 + draw_uniform());
        pairs[i] = (struct cost_pair){cost * draw_error(), true_ratio * cost * draw_error(),
                                      i % STRATUM_COUNT};
    }
    return paired_ratio_estimate(pairs, PAIR_COUNT, STRATUM_COUNT);
}

TEST(test_paired_ratio_estimate_covers_true_ratio_despite_drift_and_outliers)
{
    size_t miss_count = 0, precise_count = 0;
    for (int trial = 0; trial < 1000; trial++) {
        struct quantity ratio = estimate_disturbed(1.03);
        miss_count += fabs(ratio.value - 1.03) > ratio.uncertainty;
        precise_count += ratio.uncertainty < 0.01;
    }
    assert_true(miss_count <= 10);
    assert_true(precise_count >= 500);
}

TEST(test_paired_ratio_estimate_cancels_shifted_alignment)
{
    static const double costs[STRATUM_COUNT] = {100, 110, 120, 130};
    for (size_t i = 0; i < PAIR_COUNT; i++)
        pairs[i] = (struct cost_pair){costs[i % STRATUM_COUNT], costs[(i + 1) % STRATUM_COUNT],
                                      i % STRATUM_COUNT};
    assert_true(fabs(paired_ratio_estimate(pairs, PAIR_COUNT, STRATUM_COUNT).value - 1) < 1e-9);
}

TEST(test_paired_ratio_estimate_rejects_few_pairs_and_zero_baseline)
{
    for (size_t i = 0; i < PAIR_COUNT; i++)
        pairs[i] = (struct cost_pair){1, 2, i % STRATUM_COUNT};
    assert_null(paired_ratio_estimate(pairs, 12, STRATUM_COUNT).reason);
    assert_non_null(paired_ratio_estimate(pairs, 11, STRATUM_COUNT).reason);
    for (size_t i = 0; i < PAIR_COUNT; i++)
        pairs[i].baseline = 0;
    assert_non_null(paired_ratio_estimate(pairs, PAIR_COUNT, STRATUM_COUNT).reason);
}

TEST(test_stats_get_square_root_matches_libm)
{
    for (int exponent = -40; exponent <= 40; exponent++)
        assert_true(fabs(stats_get_square_root(ldexp(3, exponent)) / sqrt(ldexp(3, exponent)) - 1) <
                    1e-12);
    assert_true(stats_get_square_root(0) == 0);
}
