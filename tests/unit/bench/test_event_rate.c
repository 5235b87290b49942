/* Tests the rate of a co-runner's rounds, and its confidence interval. */
#include "bench/stats/event_rate.h"
#include "tests/unit/support/unit.h"

TEST(test_interval_sums_get_rate_needs_three_intervals)
{
    struct interval_sums sums = {};
    for (int i = 0; i < 3; i++) {
        assert_non_null(interval_sums_get_rate(&sums).reason);
        interval_sums_add(&sums, 4);
    }
    struct quantity rate = interval_sums_get_rate(&sums);
    assert_true(!rate.reason && rate.value == 0.25 && rate.uncertainty == 0);
}

TEST(test_interval_sums_get_rate_covers_true_rate)
{
    uint64_t seed = 1;
    for (size_t count = 3; count <= 48; count *= 4) {
        size_t covered_count = 0;
        for (int trial = 0; trial < 1000; trial++) {
            struct interval_sums sums = {};
            for (size_t i = 0; i < count; i++)
                interval_sums_add(&sums, (double)(900 + random_next(&seed) % 201));
            struct quantity rate = interval_sums_get_rate(&sums);
            covered_count += __builtin_fabs(rate.value - 1e-3) <= rate.uncertainty;
        }
        assert_true(covered_count >= 900 && covered_count <= 980);
    }
}
