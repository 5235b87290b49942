/* Rate options, the PERF_METRICS reset sequence, and C-states. */
#include "tests/unit/support/sim_fixture.h"
#include "tests/unit/support/unit.h"

#define METRICS 0x20000000
#define SLOTS_AND_METRICS (BIT(35) | BIT(48))

static uint64_t measure_event(uint64_t config)
{
    model_wrmsr(0x186, COUNTING | config);
    return model_measure(0);
}

static void select_scenario(uint32_t scenario)
{
    sim_cpuid(&model, 0x4bc00001, scenario, 0);
}

TEST(test_find_rate_tries_code_then_bits_then_scenario_0)
{
    model_init(
        "r0124=1 b0224=2 b0424=0.004 r0624=9 r1b7:0x10001=5 scenario=7 others=0 b0124=3 cycles=8");
    assert_int_equal(measure_event(0x0124), 1000);
    assert_int_equal(measure_event(0x0e24), 2004);
    assert_int_equal(measure_event(0x0624), 9000);
    assert_int_equal(measure_event(0x0824), 1000 * (200 + 0x824));
    model_wrmsr(0x1a7, 0x10001);
    assert_int_equal(measure_event(0x01bb), 5000);
    select_scenario(7);
    assert_int_equal(model_measure(0), 5000);
    assert_int_equal(measure_event(0x0124), 3000);
    assert_int_equal(measure_event(0x0224), 2000);
    assert_int_equal(measure_event(0x1000224), 0);
    assert_int_equal(measure_event(0x003c), 8000);
    assert_int_equal(measure_event(0x01a4), 40000);
    assert_int_equal(measure_event(0x00c0), 1000);
}

TEST(test_fractional_rate_accumulates_across_reads)
{
    model_init("r0124=0.012345 seed=5");
    model_wrmsr(0x186, COUNTING | 0x0124);
    for (uint64_t total = 0; total < 3000000;) {
        uint64_t instructions = sim_next_random(&model) % 3000;
        sim_run_instructions(&model, instructions, SIM_KERNEL);
        total += instructions;
        assert_int_equal(model_rdpmc(0), total * 12345 / 1000000);
    }
}

TEST(test_parse_rate_rejects_invalid_rates)
{
    static const char *const lines[] = {
        "r01=-1", "r01=10001",  "cycles=", "cycles", "topdown-retiring=2",
        "r=1",    "scenario=x", "r01:=1",  "r01=1x", "bad-cycles=1"};
    for (size_t i = 0; i < ARRAY_SIZE(lines); i++)
        assert_false(sim_parse_options(&(struct sim_options){}, lines[i], &(struct error){}));
}

/*
 * Zeroes the MSRs `first` and `second` under the global control `control`. Returns the retiring
 * byte.
 */
static uint64_t measure_retiring_after_reset(uint64_t control, uint32_t first, uint32_t second)
{
    model_init("topdown-retiring=1 scenario=1 topdown-retiring=0.2");
    model_wrmsr(0x38d, 0x3000);
    model_wrmsr(0x38f, SLOTS_AND_METRICS);
    sim_run_instructions(&model, 3000, SIM_KERNEL);
    model_wrmsr(0x38f, control);
    model_wrmsr(first, 0);
    model_wrmsr(second, 0);
    model_wrmsr(0x38f, SLOTS_AND_METRICS);
    select_scenario(1);
    sim_run_instructions(&model, 1000, SIM_KERNEL);
    return model_rdpmc(METRICS) & 255;
}

TEST(test_perf_metrics_requires_documented_reset_sequence)
{
    assert_int_equal(measure_retiring_after_reset(0, 0x30c, 0x329), 51);
    assert_int_equal(model_measure(METRICS), 0);
    assert_int_equal(measure_retiring_after_reset(0, 0xc1, 0xc2), 204);
    assert_int_not_equal(measure_retiring_after_reset(0, 0x329, 0x30c), 51);
    assert_int_not_equal(measure_retiring_after_reset(0, 0xc1, 0x329), 51);
    assert_int_not_equal(measure_retiring_after_reset(SLOTS_AND_METRICS, 0x30c, 0x329), 51);
}

TEST(test_halt_enters_deepest_supported_c_state)
{
    model_init("cpu=icelake");
    uint64_t initial = model_rdmsr(0x3fd);
    sim_halt(&model, 1, 0x10);
    sim_halt(&model, 20, 0x21);
    sim_halt(&model, 300, 0x60);
    assert_int_equal(model_rdmsr(0x660), 1);
    assert_int_equal(model_rdmsr(0x3fd) - initial, 320);
    assert_int_equal(model_rdmsr(0xe7), 0);
}
