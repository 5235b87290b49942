/* The gate of `barecount compare --fail-above`. */
#include "tests/unit/support/compare_fixture.h"

TEST(test_gate_rejects_incomparable_runs)
{
    reset_runs();
    add_result(0, "a", "1");
    add_result(0, "b", "1");
    add_result(1, "c", "1");
    assert_int_equal(run_compare(0, "--fail-above 1"), EXIT_USAGE);
    assert_mentions(error.message, "no number in common");
    add_record(1, "result", "`kernel`:`a`,`status`:`fault`,`message`:`#UD`,`counts`:{`cycles`:{}}");
    assert_int_equal(run_compare(0, "--fail-above 1"), EXIT_FAILED);
    assert_mentions(output.data, "#UD");

    reset_runs();
    add_result(0, "a", "1");
    add_record(1, "result",
               "`kernel`:`a`,`emulated`:true,`status`:`ok`,`counts`:{`cycles`:{`value`:9}}");
    assert_int_equal(run_compare(0, "--fail-above 1"), EXIT_USAGE);
    assert_mentions(output.data, "(9.00)");
    assert_null(strstr(output.data, "passed"));
}

TEST(test_gate_fails_on_failed_kernel)
{
    reset_runs();
    add_result(0, "a", "1");
    add_record(
        1, "result",
        "`kernel`:`a`,`status`:`error`,`message`:`too slow`,`counts`:{`cycles`:{`value`:1}}");
    assert_int_equal(run_compare(0, "--fail-above 5"), EXIT_FAILED);
    assert_mentions(output.data, "too slow");
    assert_int_equal(run_compare(1, "--fail-above 5"), EXIT_USAGE);

    reset_runs();
    for (int run = 0; run < 2; run++)
        add_record(run, "result",
                   "`kernel`:`a`,`status`:`ok`,`metrics`:{`mpki`:{`value`:1}},"
                   "`placements`:{`values`:{`mpki`:[1,1,1]}}");
    assert_int_equal(run_compare(0, "--fail-above 5 --only mpki"), EXIT_MEASURED);
    assert_int_equal(run_compare(0, "--fail-above 5 --only mpki,cyclez"), EXIT_USAGE);
    assert_mentions(error.message, "cyclez");
    add_record(0, "result", "`kernel`:`b`,`status`:`ok`,`metrics`:{`mpki`:{`value`:1}}");
    add_record(1, "result", "`kernel`:`b`,`status`:`fault`,`message`:`#UD`");
    assert_int_equal(run_compare(0, "--fail-above 5 --only MPKI"), EXIT_FAILED);
    assert_mentions(output.data, "#UD");
    assert_int_equal(run_compare(1, "--fail-above 5 --only mpki"), EXIT_MEASURED);
}

/* `-e CYCLES` repeats the count under that key, and the two are pooled. */
TEST(test_gate_checks_cycles_in_any_letter_case)
{
    reset_runs();
    add_record(0, "result", "`counts`:{`cycles`:{`value`:1},`CYCLES`:{`value`:1}}");
    add_record(1, "result", "`counts`:{`cycles`:{`value`:2},`CYCLES`:{`value`:2}}");
    assert_int_equal(run_compare(0, "--fail-above 5"), EXIT_FAILED);
}

TEST(test_gate_each_outcome)
{
    static const struct {
        double new_value;
        int status;
        const char *table, *csv, *json;
    } cases[] = {
        {500, EXIT_MEASURED, "2.0% is passed", ",no,pass,,-", "\"gate\":\"pass\",\"failed\":0"},
        {1005, EXIT_MEASURED, "2.0% is passed", ",no,pass,,-", "\"gate\":\"pass\",\"failed\":0"},
        {1007, EXIT_UNDECIDED, "UNDECIDED at -0.7% to 2.1%: the interval", ",no,undecided,",
         "\"gate\":\"undecided\",\"failed\":0,\"undecided\":1"},
        {1033, EXIT_UNDECIDED, "2.0% is undecided", "includes the threshold",
         "\"gate_reason\":\"the interval of the change includes"},
        {1035, EXIT_FAILED, "FAILS", ",yes,,no,fail,", "\"gate\":\"fail\",\"failed\":1"},
    };
    for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
        reset_runs();
        add_combined(0, "a", "", 1000, 10, false);
        add_combined(1, "a", "", cases[i].new_value, 10, false);
        assert_int_equal(run_compare(0, "--fail-above 2"), cases[i].status);
        assert_mentions(output.data, cases[i].table);
        assert_int_equal(run_compare(0, "--fail-above 2 --all --format csv"), cases[i].status);
        assert_mentions(output.data, cases[i].csv);
        assert_int_equal(run_compare(0, "--fail-above 2 --format json"), cases[i].status);
        assert_mentions(output.data, cases[i].json);
        assert_int_equal(run_compare(0, ""), EXIT_MEASURED);
    }
}

TEST(test_gate_failure_outranks_undecided)
{
    reset_runs();
    add_combined(0, "a", "", 100, 9, false);
    add_combined(1, "a", "", 100, 9, false);
    add_clean(0, "b", 100);
    add_clean(1, "b", 200);
    assert_int_equal(run_compare(0, "--fail-above 2"), EXIT_FAILED);
    assert_mentions(output.data, "1 could not be decided");
    assert_int_equal(run_compare(1, "--fail-above 2"), EXIT_UNDECIDED);
}

TEST(test_gate_placements_widen_spread_unless_combined)
{
    reset_runs();
    add_clean(0, "a", 100);
    add_clean(1, "a", 100);
    assert_int_equal(run_compare(0, "--fail-above 2"), EXIT_MEASURED);
    reset_runs();
    add_result(0, "a", "120,100,100,100,100");
    add_result(1, "a", "120,100,100,100,100");
    assert_int_equal(run_compare(0, "--fail-above 2"), EXIT_UNDECIDED);
}

TEST(test_gate_single_placement_needs_large_change)
{
    reset_runs();
    add_result(0, "crc32.c", "4170");
    add_result(1, "crc32.c", "4648");
    assert_int_equal(run_compare(0, "--fail-above 2"), EXIT_UNDECIDED);
    assert_mentions(output.data, "too few placements");
    assert_int_equal(run_compare(1, "--fail-above 2"), EXIT_UNDECIDED);
    assert_int_equal(run_compare(0, "--fail-above 40"), EXIT_MEASURED);
    reset_runs();
    add_result(0, "a", "100");
    add_result(1, "a", "150");
    assert_int_equal(run_compare(0, "--fail-above 2"), EXIT_FAILED);
    reset_runs();
    for (int i = 0; i < 6; i++)
        add_result(i % 2, "a", "100");
    assert_int_equal(run_compare(0, "--fail-above 2"), EXIT_MEASURED);
}

TEST(test_gate_noisy_result_needs_large_change)
{
    static const struct {
        double new_value;
        int status;
    } cases[] = {{20, EXIT_MEASURED},   {80, EXIT_UNDECIDED},  {100, EXIT_UNDECIDED},
                 {173, EXIT_UNDECIDED}, {220, EXIT_UNDECIDED}, {500, EXIT_FAILED}};
    for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
        reset_runs();
        add_combined(0, "a", "", 100, 0.1, true);
        add_combined(1, "a", "", cases[i].new_value, 0.1, true);
        assert_int_equal(run_compare(0, "--fail-above 5"), cases[i].status);
        assert_mentions(output.data, "1 of these had a noisy result");
    }
    assert_mentions(output.data, "+400.0%?");
    run_compare(0, "--format json");
    assert_mentions(output.data, "\"percent\":400.0,\"noisy\":true");
}

/* Close to a standard normal variate: the centred sum of 12 uniform ones. */
static double draw_normal(uint64_t *seed)
{
    double sum = -6;
    for (int i = 0; i < 12; i++)
        sum += (double)(random_next(seed) >> 11) * 0x1p-53;
    return sum;
}

#define PAIR_COUNT 1000

struct outcome_counts {
    int passed, failed;
};

/*
 * Runs a 2% gate on pairs whose true values differ by `factor`. Their scatter is the most that lets
 * 95% of repeats overlap. With `is_disturbed`, half of the results are noisy and up to twice as
 * high.
 */
static struct outcome_counts simulate_gate(double factor, double uncertainty, bool is_disturbed)
{
    uint64_t seed = 13;
    reset_runs();
    for (int i = 0; i < 2 * PAIR_COUNT; i++) {
        char name[16];
        snprintf(name, sizeof(name), "k%d", i / 2);
        double value = 1000 * (i % 2 ? factor : 1) * (1 + draw_normal(&seed) * uncertainty / 1.386);
        bool is_noisy = is_disturbed && random_next(&seed) % 2;
        value *= is_noisy ? 1 + (double)(random_next(&seed) % 101) / 100 : 1;
        add_combined(i % 2, name, "", value, uncertainty * value, is_noisy);
    }
    run_compare(0, "--fail-above 2 --all --format csv");
    struct outcome_counts counts = {count_occurrences(",pass,"), count_occurrences(",fail,")};
    assert_int_equal(counts.passed + counts.failed + count_occurrences(",undecided,"), PAIR_COUNT);
    return counts;
}

TEST(test_gate_error_rate_is_at_most_one_percent)
{
    static const double uncertainties[] = {0.003, 0.006, 0.01, 0.02, 0.05};
    for (size_t i = 0; i < 2 * ARRAY_SIZE(uncertainties); i++) {
        double uncertainty = uncertainties[i / 2];
        bool is_disturbed = i % 2;
        struct outcome_counts identical = simulate_gate(1, uncertainty, is_disturbed);
        struct outcome_counts regressed = simulate_gate(1.04, uncertainty, is_disturbed);
        assert_true(identical.failed <= PAIR_COUNT / 100);
        assert_true(regressed.passed <= PAIR_COUNT / 100);
        if (uncertainty <= 0.006 && !is_disturbed) {
            assert_true(identical.passed >= PAIR_COUNT * 9 / 10);
            assert_true(regressed.failed >= PAIR_COUNT * 9 / 10);
        }
    }
}
