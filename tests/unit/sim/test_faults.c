/* The faults that options inject, and the audit of the image. */
#include "tests/unit/support/sim_fixture.h"
#include "tests/unit/support/unit.h"

/* Instructions on counter 0 and cycles on counter 1. */
static void init_counting_model(const char *options)
{
    model_init(options);
    model_wrmsr(0x186, 0xc0 | COUNTING);
    model_wrmsr(0x187, 0x3c | COUNTING);
}

/* Returns how many of 1,000 measurements on `counter` equal `count`. */
static unsigned count_windows(uint32_t counter, uint64_t count)
{
    unsigned windows = 0;
    for (int i = 0; i < 1000; i++)
        windows += model_measure(counter) == count;
    return windows;
}

TEST(test_parse_options_names_invalid_option)
{
    static const char *const cases[][2] = {
        {"cpu=pentium", "cpu=pentium: expected the name"},
        {"junky", "junky: unknown option"},
        {"smi=0", "from 1 to"},
        {"smi=5x", "from 1 to"},
        {"dead=", "expected a counter"},
        {"dead=99999999999999999999", "expected a counter"},
        {"steal=2", "such as 2@100"},
        {"firmware=4 cpu=haswell", "haswell has no counter 4"},
        {"wrong=f31", "icelake has no counter f31"},
        {"no-msr=0x100000000", "an MSR's address"},
        {"cpu=k10 hwp", "neither HWP nor CPPC"},
        {"trace=0123456789012345678901234567890123456789012345678901234567890", "too long"},
    };
    struct sim_options options;
    struct error error;
    for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
        assert_false(sim_parse_options(&options, cases[i][0], &error));
        assert_mentions(error.message, cases[i][1]);
    }
    assert_true(sim_parse_options(&options, "  CPU=Zen4  dead=1 dead=5 ", &error));
    assert_string_equal(options.cpu->name, "zen4");
    assert_int_equal(options.dead, 0x22);
}

TEST(test_junk_option_leaves_counters_disabled_and_frozen)
{
    model_init("junk");
    for (uint32_t n = 0; n < 8; n++) {
        assert_int_not_equal(model_rdmsr(0x186 + n), 0);
        assert_false(model_rdmsr(0x186 + n) & BIT(22));
        assert_int_not_equal(model_rdpmc(n), 0);
    }
    assert_false(model_rdmsr(0x38d) & 0x3333);
    model_wrmsr(0x186, 0xc0 | COUNTING);
    model_wrmsr(0x38f, 1);
    assert_int_equal(model_measure(0), 0);
    model_wrmsr(0x390, model_rdmsr(0x38e));
    assert_int_equal(model_measure(0), 1000);
}

TEST(test_wrap_option_preserves_differences)
{
    model_init("cpu=core2 wrap");
    model_wrmsr(0xc1, 5);
    assert_int_equal(model_rdpmc(0), 5);
    model_wrmsr(0x186, 0xc0 | COUNTING);
    for (int i = 0; i < 3; i++) {
        uint64_t before = model_rdpmc(0);
        sim_run_instructions(&model, 10, SIM_KERNEL);
        assert_int_equal(model_rdpmc(0) + BIT(40) - before, 10);
    }
}

TEST(test_dead_and_wrong_counters_read_back)
{
    init_counting_model("dead=0 wrong=1");
    model_wrmsr(0xc1, 1234);
    assert_int_equal(model_measure(0), 0);
    assert_int_equal(model_rdpmc(0), 1234);
    assert_int_equal(model_measure(1), 3300);
}

TEST(test_smi_option_counts_unless_frozen)
{
    init_counting_model("smi=20");
    uint64_t before = model_rdmsr(0x34);
    assert_in_range(count_windows(0, 1000), 920, 980);
    assert_in_range(model_rdmsr(0x34) - before, 90, 110);
    model_wrmsr(0x1d9, BIT(14));
    before = model_rdmsr(0x10);
    assert_int_equal(count_windows(0, 1000), 1000);
    assert_true(model_rdmsr(0x10) - before > (1000 * 1000 + 90 * 2000) * 128);

    model_init("cpu=zen4 smi=1");
    model_wrmsr(0xc0010200, 0x2b | COUNTING);
    assert_int_equal(count_windows(0, 1), 1000);
}

TEST(test_throttle_option_sets_sticky_log_bit)
{
    init_counting_model("throttle=20");
    assert_in_range(count_windows(1, 3000), 920, 980);
    assert_int_equal(model_rdmsr(0x19c) & 3, 2);
    model_wrmsr(0x19c, model_rdmsr(0x19c));
    assert_int_equal(model_rdmsr(0x19c) & 3, 2);
    model_wrmsr(0x19c, 0);
    assert_int_equal(model_rdmsr(0x19c), 0x88320000);
}

TEST(test_ratio_option_changes_aperf)
{
    init_counting_model("ratio=80");
    unsigned slow = 0;
    for (int i = 0; i < 1000; i++) {
        uint64_t aperf = model_rdmsr(0xe8), cycles = model_measure(1);
        assert_int_equal(model_rdmsr(0xe8) - aperf, cycles * 32);
        slow += cycles == 2000;
    }
    assert_in_range(slow, 100, 200);
}

TEST(test_peaks_option_changes_only_cycles)
{
    init_counting_model("peaks");
    assert_in_range(count_windows(1, 3000), 400, 600);
    assert_in_range(count_windows(1, 4000), 400, 600);
    assert_int_equal(model_rdmsr(0xe8), 2000 * 1000 * 96);
    assert_int_equal(count_windows(0, 1000), 1000);
}

TEST(test_audit_reports_writes_to_firmware_counters)
{
    model_init("firmware=1 firmware=f2");
    assert_int_equal(model_measure(1), 3000);
    assert_false(sim_audit_rdmsr(&model, 0xc2) || sim_audit_rdmsr(&model, 0xc2));
    model_wrmsr(0x38d, model_rdmsr(0x38d) | 3);
    model_wrmsr(0x187, model_rdmsr(0x187));
    assert_string_equal(model_read_output(), "");
    model_wrmsr(0x38d, 0);
    assert_string_equal(model_read_output(),
                        "violation: wrote counter f2, which firmware is using\n");
    model_wrmsr(0x4c2, 0);
    assert_int_equal(sim_audit_finish(&model), 2);
    assert_string_equal(model_read_output(), "violation: wrote counter 1, which firmware is using\n"
                                             "not restored: MSR 0x38d was 0x300, is 0x0\n"
                                             "not restored: the count in firmware's counter 1\n");
}

TEST(test_audit_protects_stolen_counter_after_control_read)
{
    init_counting_model("steal=0@2");
    model_wrmsr(0x187, 0);
    assert_int_equal(model_measure(0), 1000);
    assert_int_not_equal(model_measure(0), 1000);
    assert_int_equal(sim_audit_finish(&model), 0);
    assert_int_not_equal(model_rdmsr(0x186), 0xc0 | COUNTING);
    assert_int_equal(sim_audit_finish(&model), 0);
    model_wrmsr(0x186, 0);
    assert_mentions(model_read_output(), "violation: wrote counter 0");
    assert_int_equal(sim_audit_finish(&model), 1);
}

TEST(test_audit_reports_aliased_msr_once)
{
    model_init("cpu=lunarlake-p trace no-msr=0x1a4");
    model_wrmsr(0x1909, 0xc430ca3);
    assert_false(sim_wrmsr(&model, 0x1a4, 1));
    assert_false(sim_audit_rdmsr(&model, 0x1908));
    assert_true(sim_audit_rdmsr(&model, 0x1908));
    sim_audit_finish(&model);
    assert_string_equal(model_read_output(), "wrmsr 0x1909 0xc430ca3\nwrmsr 0x1a4 0x1 #GP\n"
                                             "not restored: MSR 0x188 was 0x0, is 0xc430ca3\n");
}

TEST(test_host_perf_option_stalls_counter_until_reprogrammed)
{
    enum { SELECT = 0xc0010200, BRANCHES = COUNTING | 0xc2 };
    model_init("cpu=kvm-amd host-perf=1@13-15");
    for (uint32_t counter = 0; counter < 6; counter++)
        model_wrmsr(SELECT + 2 * counter, BRANCHES);
    for (uint32_t counter = 0; counter < 6; counter++)
        assert_int_equal(model_measure(counter) > 0, counter < 5);
    assert_int_equal(model_rdmsr(SELECT + 2 * 5), BRANCHES);
    assert_int_equal(model_measure(4), 0);
    assert_int_equal(model_measure(4), 0);
    model_wrmsr(SELECT + 2 * 4, 0);
    model_wrmsr(SELECT + 2 * 4, BRANCHES);
    assert_int_not_equal(model_measure(4), 0);
}
