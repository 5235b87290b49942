/* The modelled PEBS. Addresses and offsets are literal, as in Intel's manual. */
#include "tests/unit/support/sim_fixture.h"
#include "tests/unit/support/unit.h"

#define LOAD(pc, address)                                                                          \
    {.rip = pc, .next_rip = (pc) + 1, .is_load = true, .load_address = address}
#define ADAPTIVE BIT(34)
#define COUNT_MASK GENMASK(47, 0)

enum { BASE = 4, INDEX, MAXIMUM, THRESHOLD, RESET, FIXED_RESET = 16 };

static uint64_t area[32], buffer[1024];
static const struct sim_instruction dram_load[] = {LOAD(0x1000, 0x20c0)};

/* Samples `select` on `counter` every `period` events, and interrupts after each record. */
static void start_pebs(const char *options, unsigned counter, uint64_t select, uint64_t period)
{
    model_init(options);
    memset(buffer, 0, sizeof(buffer));
    area[BASE] = area[INDEX] = area[THRESHOLD] = (uint64_t)buffer;
    area[MAXIMUM] = (uint64_t)buffer + sizeof(buffer);
    area[RESET + counter] = -period;
    model_wrmsr(0x600, (uint64_t)area);
    model_wrmsr(0x3f6, 3);
    bool is_adaptive = model_has_msr(0x3f2);
    if (is_adaptive)
        model_wrmsr(0x3f2, 1);
    model_wrmsr(0x3f1, BIT(counter) | (is_adaptive ? 0 : BIT(32 + counter)));
    model_wrmsr(0x4c1 + counter, -period & COUNT_MASK);
    model_wrmsr(0x186 + counter, select | COUNTING);
}

static unsigned run_dram_loads(void)
{
    return model_run_until_interrupt(&(struct model_loop){dram_load, 1, 0}, 5000);
}

TEST(test_skylake_record_has_format_3)
{
    start_pebs("cpu=skylake", 2, 0x1cd, 1000);
    assert_int_equal(run_dram_loads(), SIM_RAISE_PMI);
    const uint64_t expected[] = {MODEL_FLAGS, 0x1001, 100,  103, 101,    102, 106,       107, 105,
                                 104,         108,    109,  110, 111,    112, 113,       114, 115,
                                 BIT(2),      0x20c0, 0x1a, 200, 0x1000, 0,   model.time};
    assert_memory_equal(buffer, expected, sizeof(expected));
    assert_int_equal(area[INDEX] - area[BASE], 200);
    assert_int_equal(model_rdmsr(0x38e), BIT(62));
    assert_in_range(-model_rdpmc(2) & COUNT_MASK, 1000 - 32, 1000);
}

TEST(test_adaptive_record_has_requested_groups)
{
    start_pebs("cpu=icelake", 5, 0x1cd, 1000);
    run_dram_loads();
    assert_memory_equal(buffer, ((uint64_t[]){32 * BIT(48), 0x1000, BIT(5), model.time, 0}), 40);

    start_pebs("cpu=icelake", 5, 0x1cd | ADAPTIVE, 1000);
    model_wrmsr(0x3f2, 0x0100000f);
    run_dram_loads();
    assert_int_equal(buffer[0], (32 + 32 + 144 + 256 + 2 * 24) * BIT(48) | 0x0100000f);
    assert_memory_equal(buffer + 4,
                        ((uint64_t[]){0x20c0, 0x1a, 200, 0, MODEL_FLAGS, 0x1001, 100, 101}), 64);
    assert_int_equal(buffer[26 + 2 * 15], 215);
}

TEST(test_fixed_counter_reloads_from_its_own_slot)
{
    start_pebs("cpu=icelake", 0, 0, 1000);
    model_wrmsr(0x186, 0);
    area[FIXED_RESET] = -UINT64_C(77);
    model_wrmsr(0x3f1, BIT(32));
    model_wrmsr(0x309, -UINT64_C(500) & COUNT_MASK);
    model_wrmsr(0x38d, 3);
    model_wrmsr(0x38f, BIT(32));
    run_dram_loads();
    assert_int_equal(model.retired[SIM_KERNEL], 500);
    assert_int_equal(buffer[2], BIT(32));
    assert_int_equal(model_rdmsr(0x309), -UINT64_C(77) & COUNT_MASK);
}

TEST(test_golden_cove_needs_auxiliary_event_for_data_source)
{
    for (uint64_t has_auxiliary = 0; has_auxiliary < 2; has_auxiliary++) {
        start_pebs("cpu=sapphirerapids", 1, 0x1cd | ADAPTIVE, 1000);
        model_wrmsr(0x186, has_auxiliary ? 0x8203 | COUNTING : 0);
        run_dram_loads();
        assert_in_range(model.retired[SIM_KERNEL], 1000, 1032);
        assert_int_equal(buffer[5], has_auxiliary ? 0x1a : 0x10);
        assert_int_equal(buffer[6], 200 * BIT(32) | 207);
    }
    start_pebs("cpu=alderlake-e", 1, 0x5d0 | ADAPTIVE, 1000);
    run_dram_loads();
    assert_int_equal(buffer[5], 0x2a);
}

TEST(test_load_rules_and_threshold_select_samples)
{
    start_pebs("cpu=icelake load=0x2000/0xf000:L3:33 load=0/0:l1:4", 0, 0x1cd | ADAPTIVE, 1000);
    model_wrmsr(0x3f6, 33);
    assert_int_equal(run_dram_loads(), 0);
    model_wrmsr(0x3f6, 32);
    assert_int_equal(run_dram_loads(), SIM_RAISE_PMI);
    assert_true(buffer[5] == 4 && buffer[6] == 33);
}

/* The loads of the last buffer follow a long gap, which would favour them. */
TEST(test_samples_are_fair_to_each_load)
{
    struct sim_instruction code[64] = {[60] = LOAD(2, 0), [61] = LOAD(1, 0), [63] = LOAD(1, 0)};
    for (size_t i = 0; i < 7; i++)
        code[i] = (struct sim_instruction)LOAD(0, 0);
    for (uint64_t period = 128; period < 4000; period = 2 * period + period / 512) {
        struct model_loop loop = {code, ARRAY_SIZE(code), 0};
        uint64_t counts[3] = {};
        start_pebs("cpu=icelake", 0, 0x1cd, period);
        for (int i = 0; i < 6000; i++, area[INDEX] = area[BASE]) {
            assert_int_equal(model_run_until_interrupt(&loop, 10000000), SIM_RAISE_PMI);
            counts[buffer[1]]++;
        }
        assert_in_range(counts[0], 68 * 60, 72 * 60);
        assert_in_range(counts[1], 18 * 60, 22 * 60);
        assert_in_range(counts[2], 8 * 60, 12 * 60);
    }
}

TEST(test_full_buffer_gets_no_record)
{
    start_pebs("cpu=skylake", 0, 0x1cd, 100);
    area[MAXIMUM] = area[BASE] + 599;
    area[THRESHOLD] = UINT64_MAX;
    assert_int_equal(run_dram_loads(), 0);
    assert_int_equal(area[INDEX] - area[BASE], 400);
    assert_int_equal(model_rdmsr(0x38e), BIT(0));
    assert_string_equal(model_read_output(), "");
}

TEST(test_unsupported_event_or_counter_is_violation)
{
    static const struct {
        const char *options;
        unsigned counter;
        uint64_t select;
    } cases[] = {{"cpu=skylake", 0, 0x3c},         {"cpu=skylake", 0, 0x1c0},
                 {"cpu=skylake", 0, 0x10081d0},    {"cpu=icelake", 4, 0x81d0},
                 {"cpu=sapphirerapids", 0, 0x1cd}, {"cpu=sapphirerapids", 0, 0xc0}};
    for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
        start_pebs(cases[i].options, cases[i].counter, cases[i].select, 100);
        run_dram_loads();
        assert_int_equal(model_rdmsr(0x38e), BIT(cases[i].counter));
        assert_int_equal(area[INDEX], area[BASE]);
        assert_mentions(model_read_output(), "violation: PEBS is enabled on a counter that cannot");
    }
}

TEST(test_bad_debug_store_is_violation)
{
    start_pebs("cpu=skylake", 0, 0x1cd, 100);
    model_clean_address = (uint64_t)buffer;
    assert_int_equal(run_dram_loads(), 0);
    assert_mentions(model_read_output(), "accessed and dirty mapping");
    start_pebs("cpu=skylake", 0, 0x1cd, 100);
    area[INDEX] = 0;
    assert_int_equal(run_dram_loads(), 0);
    assert_mentions(model_read_output(), "index is outside its buffer");
    model_wrmsr(0x600, 0);
    assert_mentions(model_read_output(), "was running when IA32_DS_AREA");
    assert_false(sim_wrmsr(&model, 0x600, BIT(60)));
}

TEST(test_audit_reports_pebs_state)
{
    start_pebs("cpu=icelake", 0, 0x1cd, 100);
    run_dram_loads();
    assert_int_equal(sim_audit_finish(&model), 6);
    const char *output = model_read_output();
    static const char *const names[] = {"0x186 ", "0x3f1 ", "0x3f2 ",
                                        "0x3f6 ", "0x600 ", "PEBS status"};
    for (size_t i = 0; i < ARRAY_SIZE(names); i++)
        assert_mentions(output, names[i]);
}

TEST(test_no_precise_hides_pebs)
{
    for (int is_hidden = 0; is_hidden < 2; is_hidden++) {
        model_init(is_hidden ? "cpu=icelake no-precise" : "cpu=icelake");
        assert_int_equal(!(sim_cpuid(&model, 1, 0, 0).edx & BIT(21)), is_hidden);
        assert_int_equal(!!(model_rdmsr(0x1a0) & BIT(12)), is_hidden);
        assert_int_equal(model_rdmsr(0x345) >> 8 & 15, is_hidden ? 0 : 4);
        assert_int_equal(model_has_msr(0x600), !is_hidden);
    }
}

TEST(test_sampling_options_reject_bad_values)
{
    static const char *const lines[] = {"load=1/0:l1:5",     "load=0/0:l4:5", "load=0/0:l1",
                                        "load=0/0:l1:70000", "load=",         "mispredict=0/0:101",
                                        "mispredict=0",      "eventing=",     "skid=0"};
    for (size_t i = 0; i < ARRAY_SIZE(lines); i++) {
        struct error error;
        assert_false(sim_parse_options(&(struct sim_options){}, lines[i], &error));
        assert_mentions(error.message, "expected");
    }
}
