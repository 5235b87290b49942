/* How `barecount compare` reads, pools and reports two runs. */
#include "tests/unit/support/compare_fixture.h"

/* AddressSanitizer's, for which GCC ships no header. */
size_t __sanitizer_get_current_allocated_bytes(void);

TEST(test_compare_shows_only_changes_beyond_spread)
{
    reset_runs();
    add_result(0, "moody", "100,130,101");
    add_result(0, "steady", "100,101,99");
    add_result(1, "steady", "110,111,109");
    add_result(1, "moody", "120,121,122");
    assert_int_equal(run_compare(0, ""), EXIT_MEASURED);
    assert_mentions(output.data, "+10.0%");
    assert_mentions(output.data, "1 higher, 0 lower, 1 the same");
    assert_null(strstr(output.data, "moody"));
    assert_null(strstr(output.data, "warning"));
    assert_int_equal(run_compare(0, "--fail-above 8%"), EXIT_FAILED);
    assert_mentions(output.data, "FAILS");
    assert_int_equal(run_compare(0, "--fail-above 10.5"), EXIT_UNDECIDED);
    assert_int_equal(run_compare(0, "--fail-above 22"), EXIT_MEASURED);
    assert_int_equal(run_compare(1, "--fail-above 0"), EXIT_UNDECIDED);
}

TEST(test_compare_does_not_match_figures_with_different_words)
{
    reset_runs();
    add_record(0, "figure", "`name`:`L1D policy`,`value`:100,`source`:`pmu`,`text`:`PLRU`");
    add_record(1, "figure", "`name`:`L1D policy`,`value`:100,`source`:`pmu`,`text`:`FIFO`");
    add_clean(0, "k", 1);
    add_clean(1, "k", 1);
    run_compare(0, "--all");
    assert_mentions(output.data, "L1D policy: FIFO");
    assert_mentions(output.data, "1 only in the old run, and 1 only in the new");
}

TEST(test_compare_single_placement_has_unknown_spread)
{
    reset_runs();
    add_result(0, "before.c", "100");
    add_result(1, "after.c", "102");
    run_compare(0, "");
    assert_mentions(output.data, "before.c  ->  after.c");
    assert_mentions(output.data, "unknown");
    assert_mentions(output.data, "1 of the changes may be chance");
    add_result(0, "before.c", "103");
    add_result(0, "before.c", "99");
    run_compare(0, "");
    assert_mentions(output.data, "0 higher, 0 lower, 1 the same");
}

TEST(test_compare_warns_of_machine_differences)
{
    reset_runs();
    add_result(1, "a", "500");
    add_record(1, "end", "`results`:1");
    add_machine(1, "0x2", "on");
    add_result(0, "a", "1,1,1");
    add_result(1, "a", "1,1,1");
    assert_int_equal(run_compare(0, "--fail-above 1"), EXIT_MEASURED);
    assert_mentions(output.data, "the microcode differs: 0x1, then 0x2");
    assert_mentions(output.data, "turbo differs: off, then on");
    assert_mentions(output.data, "only the last");
}

TEST(test_compare_prefers_count_to_output_of_same_name)
{
    reset_runs();
    add_record(0, "result", "`counts`:{`cycles`:{`value`:1}},`outputs`:{`Cycles`:{`value`:7}}");
    add_record(1, "result", "`counts`:{`cycles`:{`value`:2}},`outputs`:{`Cycles`:{`value`:7}}");
    assert_int_equal(run_compare(0, "--fail-above 5"), EXIT_FAILED);
}

TEST(test_compare_keeps_instruction_bound_and_range)
{
    reset_runs();
    add_record(0, "instruction", "`form`:`a`,`throughput`:{`value`:100,`high`:200}");
    add_record(1, "instruction", "`form`:`a`,`throughput`:{`value`:102,`high`:150}");
    add_record(0, "instruction", "`form`:`b`,`throughput`:{`value`:1}");
    add_record(1, "instruction", "`form`:`b`,`throughput`:{`value`:3,`bound`:`upper`}");
    assert_int_equal(run_compare(0, "--fail-above 1"), EXIT_UNDECIDED);
    assert_int_equal(run_compare(0, "--fail-above 4"), EXIT_MEASURED);
    assert_mentions(output.data, "throughput at worst");
    assert_mentions(output.data, "<=3.00");
    assert_mentions(output.data, "1 higher, 1 lower, 1 the same");
}

TEST(test_compare_random_runs_differ_if_ranges_are_disjoint)
{
    uint64_t seed = 8;
    for (int round = 0; round < 20; round++) {
        int higher = 0, lower = 0;
        reset_runs();
        for (int k = 0; k < 50; k++) {
            uint64_t lows[2], highs[2];
            for (int run = 0; run < 2; run++) {
                char name[16], values[64];
                lows[run] = 100 + random_next(&seed) % 20;
                highs[run] = lows[run] + random_next(&seed) % 10;
                snprintf(name, sizeof(name), "k%d", k);
                snprintf(values, sizeof(values), "%lu,%lu,%lu", highs[run], lows[run], lows[run]);
                add_result(run, name, values);
            }
            higher += lows[1] > highs[0];
            lower += highs[1] < lows[0];
        }
        for (int old = 0; old < 2; old++) {
            char expected[64];
            snprintf(expected, sizeof(expected), "\n%d higher, %d lower, %d the same",
                     old ? lower : higher, old ? higher : lower, 50 - higher - lower);
            run_compare(old, "");
            assert_mentions(output.data, expected);
        }
    }
}

TEST(test_compare_ignores_min_and_max_of_noisy_count)
{
    reset_runs();
    add_record(0, "result",
               "`counts`:{`cycles`:{`value`:50,`min`:36,`max`:160,`uncertainty`:6,`noisy`:true}}");
    add_record(1, "result",
               "`counts`:{`cycles`:{`value`:88,`min`:60,`max`:110,`uncertainty`:9,`noisy`:true}}");
    assert_int_equal(run_compare(0, "--fail-above 5"), EXIT_UNDECIDED);
    assert_mentions(output.data, "1 higher");
    assert_mentions(output.data, "a result is noisy");
}

TEST(test_compare_drops_noisy_repeats_if_one_is_clean)
{
    for (int clean_index = 0; clean_index < 3; clean_index++) {
        reset_runs();
        add_clean(0, "a", 100);
        for (int i = 0; i < 3; i++)
            add_combined(1, "a", "", i == clean_index ? 100 : 170, 0.5, i != clean_index);
        assert_int_equal(run_compare(0, "--fail-above 2 --all"), EXIT_MEASURED);
        assert_null(strchr(output.data, '?'));
        add_clean(1, "a", 110);
        assert_int_equal(run_compare(0, "--fail-above 2"), EXIT_UNDECIDED);
    }
}

TEST(test_side_read_keeps_only_last_machine_record)
{
    reset_runs();
    for (int i = 0; i < 1000; i++) {
        add_record(0, "end", "`results`:0");
        add_machine(0, "0x1", "off");
    }
    add_record(0, "end", "`results`:0");
    struct memory_file file;
    memory_file_create(&file, runs[0].data, runs[0].length);
    struct job job = {.requests = &(struct request){.text = file.path}, .request_count = 1};
    struct side side;
    size_t before = __sanitizer_get_current_allocated_bytes();
    assert_true(side_read(&side, &job, 0, &error));
    assert_true(__sanitizer_get_current_allocated_bytes() - before < 32 * KiB);
    assert_string_equal(json_get_string(side.machine, "target"), "uefi");
    side_free(&side);
    memory_file_close(&file);
}
