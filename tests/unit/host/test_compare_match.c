/* How `barecount compare` pairs the entries of two runs. */
#include "tests/unit/support/compare_fixture.h"

TEST(test_match_figures_and_instructions)
{
    reset_runs();
    for (int run = 0; run < 2; run++) {
        add_record(run, "figure", run ? "`name`:`L2`,`value`:2048" : "`name`:`L2`,`value`:1024");
        add_record(
            run, "instruction",
            run ? "`form`:`=div`,`latency`:[{`from`:`a`,`to`:`b`,`value`:10}],`throughput`:{`value`"
                  ":4}"
                : "`form`:`=div`,`latency`:[{`from`:`a`,`to`:`b`,`value`:40}],`throughput`:{`value`"
                  ":4}");
    }
    assert_int_equal(run_compare(0, "--format csv --fail-above 5"), EXIT_MEASURED);
    assert_mentions(output.data, "\nL2,,,figure,,1024.0,");
    assert_mentions(output.data, "\n'=div,,,latency a to b,,40.0,");
    assert_null(strstr(output.data, "throughput"));
    assert_int_equal(run_compare(1, "--fail-above 5"), EXIT_FAILED);
    assert_int_equal(run_compare(1, "--fail-above 5 --only Throughput"), EXIT_MEASURED);
}

TEST(test_match_normalises_source_paths)
{
    static const char *const cases[][2] = {
        {"k.s", "./k.s"},
        {"src//x/../k.s", "src/./k.s"},
        {"/ci/1/src/k.c", "/ci/2/src/k.c"},
        {"../../k.asm", "k.asm"},
        {"my dir/k.s", "/k.s"},
    };
    for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
        reset_runs();
        for (int run = 0; run < 2; run++) {
            add_clean(run, "latency/add", 1);
            add_clean(run, cases[i][run], 3 + 3 * run);
        }
        assert_int_equal(run_compare(0, "--fail-above 5"), EXIT_FAILED);
        assert_mentions(output.data, "+100.0%");
        assert_int_equal(strstr(output.data, "->") != nullptr, i >= 2);
    }
}

TEST(test_match_uses_longest_unique_path_suffix)
{
    reset_runs();
    add_clean(0, "/old/fast/k.c", 10);
    add_clean(0, "/old/slow/k.c", 90);
    add_clean(1, "slow/k.c", 90);
    add_clean(1, "/new/fast/k.c", 10);
    assert_int_equal(run_compare(0, "--fail-above 2"), EXIT_MEASURED);
    assert_mentions(output.data, "0 higher, 0 lower, 2 the same");
}

TEST(test_match_corunner_across_directories)
{
    reset_runs();
    add_record(0, "result",
               "`with`:{`kernel`:`/old/w.s`,`cpus`:[1]},`counts`:{`cycles`:{`value`:1}}");
    add_record(1, "result",
               "`with`:{`kernel`:`/new/w.s`,`cpus`:[1]},`counts`:{`cycles`:{`value`:2}}");
    assert_int_equal(run_compare(0, "--fail-above 2"), EXIT_FAILED);
    assert_mentions(output.data, "with /new/w.s");
}

TEST(test_match_unmatched_kernels_leave_gate_undecided)
{
    static const char *const cases[][3] = {
        {"a/k.s", "b/k.s", "c/k.s"},
        {"latency/imul", "x.s", "throughput/imul"},
        {"mov eax, 4/2; jmp a.b", "x.s", "mov eax, 8/2; jmp a.b"}};
    for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
        reset_runs();
        add_clean(0, "nop", 1);
        add_clean(1, "nop", 1);
        add_clean(0, cases[i][0], 1);
        add_clean(0, cases[i][1], 1);
        assert_int_equal(run_compare(0, "--fail-above 5"), EXIT_MEASURED);
        assert_int_equal(run_compare(1, "--fail-above 5"), EXIT_MEASURED);
        add_clean(1, cases[i][2], 1);
        assert_int_equal(run_compare(0, "--fail-above 5"), EXIT_UNDECIDED);
        assert_int_equal(count_occurrences("UNDECIDED: both runs have unmatched"), 3);
    }
}

TEST(test_match_by_common_parameters_if_unambiguous)
{
    reset_runs();
    add_clean(0, "nop", 1);
    add_clean(1, "nop", 1);
    add_combined(0, "memory/read", "`size`:16384", 100, 0, false);
    add_combined(1, "memory/read", "`width`:32,`size`:16384", 200, 0, false);
    add_combined(1, "memory/read", "`width`:32,`size`:32768", 100, 0, false);
    assert_int_equal(run_compare(0, "--fail-above 5"), EXIT_FAILED);
    assert_mentions(output.data, "memory/read size=16K  ->  memory/read width=32 size=16K");
    assert_mentions(output.data, "parameter lists differ");
    assert_int_equal(run_compare(1, "--fail-above 5"), EXIT_MEASURED);
    add_combined(1, "memory/read", "`width`:16,`size`:16384", 200, 0, false);
    assert_int_equal(run_compare(0, "--fail-above 5"), EXIT_UNDECIDED);

    reset_runs();
    add_combined(0, "k.s", "`size`:8", 1, 0, false);
    add_combined(1, "k.s", "`length`:8", 1, 0, false);
    assert_int_equal(run_compare(0, "--fail-above 5"), EXIT_USAGE);
}
