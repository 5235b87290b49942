/* The modelled IBS, branch records and skid. Addresses are literal, as in the vendors' manuals. */
#include "tests/unit/support/sim_fixture.h"
#include "tests/unit/support/unit.h"

#define BRANCH(type, from, to) {.rip = from, .next_rip = to, .branch_type = type, .is_taken = true}
#define INTERRUPTING (COUNTING | BIT(20))
#define IBS_OPS (BIT(17) | BIT(19))

static const struct sim_instruction code[] = {
    {.rip = 0x1000, .is_load = true, .load_address = 0x2080},
    {.rip = 0x1001},
    BRANCH(SIM_RELATIVE_JUMP, 0x1002, 0x1040),
    {.rip = 0x1040},
    BRANCH(SIM_CONDITIONAL_JUMP, 0x1041, 0x1000),
};
static struct model_loop loop;

static unsigned run_loop(void)
{
    loop = (struct model_loop){code, ARRAY_SIZE(code), 0};
    return model_run_until_interrupt(&loop, 100000);
}

/* Runs until counter 0 has overflowed on `event` after 1,000 counts. */
static void run_until_overflow(uint64_t event)
{
    bool is_amd = sim_is_amd(model.cpu);
    model_wrmsr(is_amd ? 0xc0010201 : 0x4c1, BIT(48) - 1000);
    model_wrmsr(is_amd ? 0xc0010200 : 0x186, event | INTERRUPTING);
    assert_int_equal(run_loop(), SIM_RAISE_PMI);
}

TEST(test_skid_delays_interrupt_after_eventing_instruction)
{
    model_init("cpu=haswell eventing=load skid=3");
    run_until_overflow(0xc0);
    assert_int_equal(loop.retired % ARRAY_SIZE(code), 3);
    assert_int_equal(model_rdmsr(0x38e), 1);
}

TEST(test_ibs_samples_op_and_waits_for_guest)
{
    model_init("cpu=zen4");
    model_wrmsr(0xc0011033, IBS_OPS | 1600 / 16 | 4 * BIT(32));
    sim_run_instructions(&model, 100, SIM_USER);
    assert_int_equal(model_rdmsr(0xc0011033) >> 32, 104);
    assert_int_equal(run_loop(), SIM_RAISE_IBS);
    assert_int_equal(loop.retired, 1496);
    assert_int_equal(model_rdmsr(0xc0011033) & ~GENMASK(38, 32), IBS_OPS | BIT(18) | 100);
    assert_int_equal(model_rdmsr(0xc0011034), 0x1000);
    assert_int_equal(model_rdmsr(0xc0011036) & 0xdf, 1);
    assert_int_equal(model_rdmsr(0xc0011037),
                     50 * BIT(32) | BIT(20) | BIT(18) | BIT(17) | BIT(7) | 1);
    assert_int_equal(model_rdmsr(0xc0011038), 0x2080);
    assert_int_equal(run_loop(), 0);
    assert_int_equal(sim_audit_finish(&model), 1);
}

TEST(test_ibs_describes_branch_and_counts_cycles)
{
    model_init("cpu=zen3 invalid-rip=2");
    model_wrmsr(0xc0011033, BIT(17) | 2400 / 16);
    run_loop();
    assert_int_equal(loop.retired, 800);
    assert_int_equal(model_rdmsr(0xc0011035) >> 32, 0x38);
    assert_int_equal(model_rdmsr(0xc001103b), 0x1000);
    model_wrmsr(0xc0011033, BIT(17) | 2400 / 16);
    run_loop();
    assert_true(model_rdmsr(0xc0011035) & BIT(38) && model_rdmsr(0xc0011034) != 0x1041);
}

TEST(test_ibs_rejects_reserved_values)
{
    model_init("cpu=zen3");
    assert_false(sim_wrmsr(&model, 0xc0011033, BIT(16)) || sim_wrmsr(&model, 0xc0011033, BIT(27)));
    assert_false(model_has_msr(0x851));
    model_wrmsr(0xc0011033, IBS_OPS | 8);
    assert_mentions(model_read_output(), "reserved period 0x80");
    model_init("cpu=zen4 x2apic");
    assert_int_equal(model_rdmsr(0x850 + (model_rdmsr(0xc001103a) & 15)), BIT(16));
    assert_int_equal(sim_cpuid(&model, 0x8000001b, 0, 0).eax, 0xbff);
    model_init("cpu=zen4 no-precise");
    assert_false(sim_cpuid(&model, 0x80000001, 0, 0).ecx & BIT(10) || model_has_msr(0xc0011033));
}

TEST(test_lbr_stack_is_full_and_frozen_at_interrupt)
{
    model_init("cpu=skylake eventing=load");
    model_wrmsr(0x1d9, BIT(0) | BIT(11));
    run_until_overflow(0xc0);
    assert_int_equal(model_rdmsr(0x38e), BIT(58) | 1);
    sim_observe_instruction(&model, code[2]);
    for (uint32_t age = 0; age < 32; age++) {
        uint32_t index = ((uint32_t)model_rdmsr(0x1c9) - age) % 32;
        assert_int_equal(model_rdmsr(0x680 + index), age % 2 ? 0x1002 : 0x1041);
        assert_int_equal(model_rdmsr(0x6c0 + index), age % 2 ? 0x1040 : 0x1000);
        if (age < 31)
            assert_int_equal(model_rdmsr(0xdc0 + index), age % 2 ? 9 : BIT(63) | 6);
    }
}

TEST(test_architectural_lbr_filters_types_and_checks_depth)
{
    model_init("cpu=sapphirerapids mispredict=0/0:0");
    assert_false(sim_wrmsr(&model, 0x14cf, 24) || sim_wrmsr(&model, 0x14ce, BIT(4)));
    model_wrmsr(0x14cf, 8);
    assert_false(model_has_msr(0x1508) || model_has_msr(0x680));
    model_wrmsr(0x14ce, BIT(17) | 3);
    run_until_overflow(0xc0);
    for (uint32_t age = 0; age < 7; age++) {
        assert_int_equal(model_rdmsr(0x1500 + age), 0x1002);
        assert_int_equal(model_rdmsr(0x1200 + age), BIT(60) | 2 * BIT(56) | 15);
    }
    assert_int_equal(sim_audit_finish(&model), 3);
}

TEST(test_amd_lbr_freezes_only_on_zen5)
{
    for (int is_zen5 = 0; is_zen5 < 2; is_zen5++) {
        model_init(is_zen5 ? "cpu=zen5 eventing=load wrong-path"
                           : "cpu=zen4 eventing=load wrong-path");
        model_wrmsr(0x1d9, BIT(11));
        model_wrmsr(0xc000010f, BIT(6));
        run_until_overflow(0xc0);
        assert_int_equal(model_rdmsr(0xc0010301), BIT(62) | 0x1000);
        assert_int_equal(model_rdmsr(0xc0010302), BIT(63) | 0x1041);
        assert_int_equal(model_rdmsr(0xc0010303), BIT(63) | 0x1000);
        sim_record_interrupt(&model, 0x1001, SIM_KERNEL, 0x9000);
        assert_int_equal(model_rdmsr(0xc0010300), is_zen5 ? 0x1041 : 0x1001);
        model_wrmsr(0xc0000302, BIT(58));
        assert_int_equal(model_rdmsr(0xc0000300), 1);
    }
}

TEST(test_no_lbr_hides_branch_records)
{
    model_init("cpu=skylake no-lbr");
    assert_false(model_rdmsr(0x345) & 0x3f || model_has_msr(0x1c9));
    model_init("cpu=sapphirerapids no-lbr");
    assert_false(sim_cpuid(&model, 7, 0, 0).edx & BIT(19) || model_has_msr(0x14ce));
    model_init("cpu=zen4 no-lbr");
    assert_false(sim_cpuid(&model, 0x80000022, 0, 0).eax & BIT(1) || model_has_msr(0xc000010f));
}
