/* Tests how placements are combined, the linearity check, and the classification of variables. */
#include "bench/validate/consumed_state.h"
#include "bench/validate/linearity.h"
#include "bench/validate/placement_results.h"
#include "tests/unit/support/unit.h"

#include <math.h>

struct fixture {
    struct cpu_context cpu;
    struct job job;
    struct measurement_input input;
    struct event_result count;
    struct measurement m;
    struct placements placements;
};

static void open_fixture(struct fixture *fixture)
{
    *fixture = (struct fixture){.input.sampling = &default_sampling};
    fixture->cpu.job = &fixture->job;
    fixture->m = (struct measurement){.cpu = &fixture->cpu,
                                      .input = &fixture->input,
                                      .result.counts = &fixture->count,
                                      .event_count = 1};
}

static void add_result(struct fixture *fixture, double value, bool is_noisy, double nop_cycles)
{
    fixture->count = (struct event_result){.is_valid = true,
                                           .is_from_clock = true,
                                           .is_noisy = is_noisy,
                                           .summary = {value, value, value, .uncertainty = 1}};
    fixture->m.result.nop_cycles = nop_cycles;
    error_set(&fixture->m.status.error, "cycles has two peaks");
    placement_results_add(&fixture->placements, &fixture->m, &fixture->m.arena);
}

static struct summary combine(struct fixture *fixture)
{
    placement_results_combine(&fixture->placements, &fixture->m, false);
    arena_free(&fixture->m.arena);
    return fixture->count.summary;
}

TEST(test_placement_results_combine_gives_the_median_and_covers_each_of_five_placements)
{
    static const double values[] = {17124, 15150, 15140, 15160, 15155};
    struct fixture fixture;
    open_fixture(&fixture);
    for (size_t i = 0; i < ARRAY_SIZE(values); i++)
        add_result(&fixture, values[i], false, 0);
    struct summary summary = combine(&fixture);
    assert_int_equal(fixture.m.status.code, STATUS_OK);
    assert_true(summary.value == 15155 && summary.uncertainty >= 17124 - 15155);
    assert_true(summary.min == 15140 && summary.max == 17124);
}

TEST(test_placement_results_combine_drops_placements_whose_baseline_proved_wrong)
{
    struct fixture fixture;
    open_fixture(&fixture);
    for (int i = 0; i < 7; i++)
        add_result(&fixture, i < 4 ? 4648 : 4170, false, i < 4 ? 80 : 68);
    fixture.cpu.calibration.nop_cycles = 68;
    struct summary summary = combine(&fixture);
    assert_int_equal(fixture.m.status.code, STATUS_OK);
    assert_true(summary.value == 4170 && summary.uncertainty < 20);
}

TEST(test_placement_results_combine_is_noisy_with_too_few_undisturbed_placements)
{
    struct fixture fixture;
    open_fixture(&fixture);
    for (int i = 0; i < 5; i++)
        add_result(&fixture, 100, false, i < 3 ? 80 : 68);
    fixture.cpu.calibration.nop_cycles = 68;
    combine(&fixture);
    assert_true(fixture.count.is_noisy);
    assert_mentions(fixture.m.status.error.message, "only 2 of 5 placements");
}

TEST(test_placement_results_combine_is_noisy_only_if_most_placements_are)
{
    for (int noisy_count = 0; noisy_count <= 5; noisy_count++) {
        struct fixture fixture;
        open_fixture(&fixture);
        for (int i = 0; i < 5; i++)
            add_result(&fixture, 100, i < noisy_count, 0);
        combine(&fixture);
        assert_int_equal(fixture.count.is_noisy, noisy_count > 2);
        assert_int_equal(fixture.m.status.code, noisy_count > 2 ? STATUS_NOISY : STATUS_OK);
    }
}

static struct interval draw_interval(uint64_t *seed, size_t count)
{
    double values[JOB_MAX_PLACEMENTS] = {};
    for (size_t i = 0; i < count; i++)
        for (int term = 0; term < 12; term++)
            values[i] += (double)(random_next(seed) % 1000);
    return stats_get_interval(values, count);
}

TEST(test_stats_get_interval_overlaps_for_normal_repeats_in_95_percent_of_pairs)
{
    enum { PAIR_COUNT = 2000 };
    uint64_t seed = 13;
    for (size_t count = 4; count <= 24; count++) {
        size_t overlap_count = 0;
        for (size_t pair = 0; pair < PAIR_COUNT; pair++) {
            struct interval a = draw_interval(&seed, count), b = draw_interval(&seed, count);
            overlap_count += fabs(a.median - b.median) <= a.half_width + b.half_width;
        }
        assert_in_range(overlap_count, PAIR_COUNT * 95 / 100, PAIR_COUNT);
    }
}

TEST(test_linearity_get_excess_is_the_difference_of_the_blocks_rates)
{
    /* Store-to-load pairs at 1.0 cycles in the shorter block and 6.2 in the longer. */
    assert_true(fabs(linearity_get_excess((double[]){1000, 12400}, 1000, 0) + 5.2) < 1e-9);
    /* One rate, with a harness of 80 cycles and a loop of 100. */
    assert_true(linearity_get_excess((double[]){3180, 6180}, 1000, 100) == 0);
    assert_true(linearity_get_excess((double[]){6500, 11000}, 1000, 0) > 0.8);
}

TEST(test_trajectory_classify_tells_consumed_variables_from_running_ones)
{
    static const struct {
        struct trajectory trajectory;
        enum variable_kind expected;
    } cases[] = {
        {{7, 7, {7, 7, 7}}, VARIABLE_STEADY},
        {{4096, 0, {0, 0, 0}}, VARIABLE_SETTLED},
        {{0x1000, 0x1040, {0x2000, 0x2040, 0x2080}}, VARIABLE_STEADY},
        {{0, 200, {205, 206, 207}}, VARIABLE_EXHAUSTED},
        {{100, 99, {0xfffffff0, 0xffffffef, 0xffffffee}}, VARIABLE_EXHAUSTED},
        {{0, 0xffffffff, {0xfffffff0, 0xffffffef, 0xffffffee}}, VARIABLE_STEADY},
    };
    for (size_t i = 0; i < ARRAY_SIZE(cases); i++)
        assert_int_equal(trajectory_classify(&cases[i].trajectory), cases[i].expected);
    uint64_t seed = 5;
    for (int i = 0; i < 1000; i++) {
        struct trajectory random = {random_next(&seed), .first = random_next(&seed)};
        for (size_t point = 0; point < ARRAY_SIZE(random.late); point++)
            random.late[point] = random_next(&seed);
        assert_int_equal(trajectory_classify(&random), VARIABLE_STEADY);
    }
}
