/* What the modelled counters count. */
#include "sim/model/events.h"
#include "tests/unit/support/sim_fixture.h"
#include "tests/unit/support/unit.h"

#define FIXED 0x40000000

static uint64_t measure_intel_rate(uint32_t counter, uint64_t config)
{
    model_wrmsr(0x186 + counter, config | COUNTING);
    uint64_t rate = model_measure(counter) / 1000;
    model_wrmsr(0x186 + counter, 0);
    return rate;
}

static uint64_t measure_amd_rate(uint32_t counter, uint64_t config)
{
    model_wrmsr(0xc0010200 + 2 * counter, config | COUNTING);
    return model_measure(counter) / 1000;
}

TEST(test_fixed_counters_match_equivalent_events)
{
    model_init("cpu=sapphirerapids");
    model_wrmsr(0x38d, 0x3333);
    model_wrmsr(0x38f, 0xf000000ff);
    static const uint64_t equivalents[] = {0xc0, 0x3c, 0x13c, 0x1a4}, rates[] = {1, 3, 128, 15};
    for (uint32_t n = 0; n < 4; n++) {
        assert_int_equal(model_measure(FIXED + n), 1000 * rates[n]);
        assert_int_equal(measure_intel_rate(0, equivalents[n]), rates[n]);
    }
    model_init("cpu=lunarlake-e");
    model_wrmsr(0x38d, 0x300000);
    model_wrmsr(0x38f, 0x2000000001);
    assert_int_equal(model_measure(FIXED + 5), 1000 * measure_intel_rate(0, 0x19c));
    model_init("cpu=skylake");
    assert_int_not_equal(measure_intel_rate(0, 0x13c), 128);
}

TEST(test_counter_requires_both_enables_and_ring)
{
    model_init("");
    model_wrmsr(0x38d, 3);
    assert_int_equal(model_measure(FIXED), 0);
    assert_int_equal(measure_intel_rate(0, 0xc0), 1);
    model_wrmsr(0x186, 0x4100c0);
    assert_int_equal(model_measure(0), 0);
    model_wrmsr(0xc1, 0);
    sim_run_instructions(&model, 7, SIM_USER);
    assert_int_equal(model_rdpmc(0), 7);
    model_wrmsr(0x38f, 0);
    assert_int_equal(measure_intel_rate(0, 0xc0), 0);

    model_init("cpu=zen4");
    assert_int_equal(measure_amd_rate(0, 0x76), 3);
    assert_int_equal(measure_amd_rate(0, 0x100000120), 128);
    assert_int_equal(measure_amd_rate(0, 0x76 | BIT(41)), 0);
    assert_int_not_equal(measure_amd_rate(0, 0x3c), 3);
    model_wrmsr(0xc0000301, 0);
    assert_int_equal(measure_amd_rate(0, 0xc0), 0);
}

TEST(test_default_rate_depends_on_every_encoding_bit)
{
    static const uint64_t fields = 0xff10ffa4ffff;
    uint64_t seed = 2;
    model_init("cpu=lunarlake-p");
    for (int round = 0; round < 100; round++) {
        uint64_t config = (random_next(&seed) & fields & ~UINT64_C(0xff)) | 0x5e;
        uint64_t rate = measure_intel_rate(0, config);
        assert_int_equal(rate, 200 + config % 9973);
        SIM_EACH (bit, fields)
            assert_int_not_equal(measure_intel_rate(0, config ^ BIT(bit)), rate);
    }
}

TEST(test_default_rate_depends_on_extra_msr)
{
    model_init("cpu=skylake");
    model_wrmsr(0x186, 0x1b7 | COUNTING);
    model_wrmsr(0x1a6, 0x3fbc000001);
    model_wrmsr(0x1a7, 0x10001);
    assert_int_equal(model_measure(0),
                     1000 * (200 + (0x1b7 + 3 * UINT64_C(0xbc000001) + 5 * 0x3f) % 9973));
    assert_int_equal(measure_intel_rate(1, 0x1bb), sim_get_default_rate(0x1b7, 0x10001));
}

TEST(test_counter_miscounts_on_constraint_violation)
{
    model_init("cpu=haswell");
    assert_int_equal(measure_intel_rate(2, 0x0c000ca3), sim_get_default_rate(0x0c000ca3, 0));
    assert_int_not_equal(measure_intel_rate(1, 0x0c000ca3), sim_get_default_rate(0x0c000ca3, 0));
    model_init("cpu=icelake");
    assert_int_not_equal(measure_intel_rate(4, 0x1d1), measure_intel_rate(3, 0x1d1));
    model_wrmsr(0x3f7, 0x11);
    assert_int_equal(measure_intel_rate(0, 0x1c6), sim_get_default_rate(0x1c6, 0x11));
    model_wrmsr(0x18d, 0xc0 | COUNTING);
    assert_int_not_equal(measure_intel_rate(0, 0x1c6), sim_get_default_rate(0x1c6, 0x11));
    assert_string_equal(model_read_output(), "");
}

TEST(test_counter_3_miscounts_with_tsx_erratum)
{
    model_init("cpu=skylake");
    assert_int_equal(measure_intel_rate(3, 0xc0), 1);
    model_init("cpu=skylake-tfa");
    assert_int_not_equal(measure_intel_rate(3, 0xc0), 1);
    model_wrmsr(0x10f, 1);
    assert_int_equal(measure_intel_rate(3, 0xc0), 1);
}

TEST(test_flops_event_requires_merged_pair)
{
    model_init("cpu=zen4");
    assert_int_not_equal(measure_amd_rate(2, 0xff03), sim_get_default_rate(0xff03, 0));
    model_wrmsr(0xc0010206, 0xf004000ff);
    assert_int_equal(measure_amd_rate(2, 0xff03), sim_get_default_rate(0xff03, 0));
    model_wrmsr(0xc0010205, BIT(48) - 1);
    sim_run_instructions(&model, 1, SIM_KERNEL);
    assert_int_equal(model_rdpmc(2), BIT(48) - 1 + sim_get_default_rate(0xff03, 0));
    assert_int_equal(model_rdmsr(0xc0000300), 0);
}

TEST(test_zen_2_miscounts_without_serializing_lfence)
{
    model_init("cpu=zen2");
    model_wrmsr(0xc0010200, 0xc0 | COUNTING);
    assert_int_equal(model_measure(0), 875);
    model_wrmsr(0xc0011029, model_rdmsr(0xc0011029) | 2);
    assert_int_equal(model_measure(0), 1000);
}

TEST(test_overflow_wraps_sets_status_interrupts_and_freezes)
{
    model_init("cpu=skylake");
    model_wrmsr(0x1d9, BIT(12));
    model_wrmsr(0x186, 0x10003c | COUNTING);
    model_wrmsr(0xc1, (uint32_t)-300);
    assert_int_equal(sim_get_pmi_distance(&model), 100);
    sim_run_instructions(&model, 99, SIM_KERNEL);
    assert_int_equal(model.requests, 0);
    sim_run_instructions(&model, 2, SIM_KERNEL);
    assert_int_equal(model.requests, SIM_RAISE_PMI);
    assert_int_equal(model_rdpmc(0), 3);
    assert_int_equal(model_rdmsr(0x38e), BIT(59) | 1);
    assert_int_equal(model_measure(0), 0);
    model_wrmsr(0x390, BIT(59) | 1);
    assert_int_equal(model_measure(0), 3000);
}

TEST(test_clock_and_energy_msrs_advance_with_time)
{
    model_init("");
    uint64_t energy = model_rdmsr(0x611);
    sim_run_instructions(&model, 1000, SIM_KERNEL);
    assert_int_equal(model_rdmsr(0x611), energy);
    sim_halt(&model, 10000000, 0);
    assert_int_equal(model_rdmsr(0x10), 10128000);
    assert_int_equal(model_rdmsr(0xe7), 128000);
    assert_int_equal(model_rdmsr(0xe8), 96000);
    assert_int_equal(model_rdmsr(0x660), 10000000);
    assert_int_equal(model_rdmsr(0x611), energy + 3200);
}

TEST(test_perf_metrics_bytes_sum_to_255)
{
    model_init("");
    model_wrmsr(0x38d, 0x3000);
    model_wrmsr(0x38f, BIT(35) | BIT(48));
    sim_run_instructions(&model, 10, SIM_KERNEL);
    uint64_t bytes = model_rdpmc(0x20000000);
    assert_int_equal((bytes & 255) + (bytes >> 8 & 255) + (bytes >> 16 & 255) + (bytes >> 24), 255);
    assert_int_equal(model_measure(0x20000000), 0);
}
