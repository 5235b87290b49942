/* Figure formulas over given results, the CPU's cache and TLB properties, and the summary. */
#include "bench/engine/figure_evaluate.h"
#include "bench/kernel/cpu_property.h"
#include "tests/unit/support/fake_cpu.h"
#include "tests/unit/support/record_printer.h"
#include "tests/unit/support/unit.h"

static struct arena arena;
static struct text out;
static struct cpu_info cpu = {.caches = {{1, "data", 48 * KiB, 12, 64}}, .cache_count = 1};
static struct figure_inputs inputs = {.cpu = &cpu};

static int free_fixtures(void **)
{
    arena_free(&arena);
    text_free(&out);
    return 0;
}

/* For each `kind`, y steps from 4 to 14 after n = 16 * kind. One event rises there, and one not. */
static int create_readings(void **)
{
    inputs.reading_count = 0;
    for (int64_t i = 0; i < 128; i++) {
        int64_t kind = 1 + i / 64, n = 1 + i % 64;
        struct figure_reading reading = {arena_alloc(&arena, 2 * sizeof(int64_t)),
                                         {n > 16 * kind ? 14 : 4, 0.01, .is_estimate = true},
                                         {.value = 2e9},
                                         arena_alloc(&arena, sizeof(struct quantity)),
                                         arena_alloc(&arena, 3 * sizeof(struct quantity))};
        reading.params[0] = kind;
        reading.params[1] = n;
        reading.outputs[0].value = (double)(100 * n);
        reading.events[0].reason = "another vendor's";
        reading.events[1].value = n > 16 * kind;
        reading.events[2].value = 0.5;
        ARENA_PUSH(&arena, inputs.readings, inputs.reading_count, reading);
    }
    return 0;
}

static struct figure_value evaluate_figure(const char *formula, size_t figure)
{
    static const struct param params[] = {{.name = "kind"}, {.name = "n"}};
    static const struct confirmation confirmations[] = {{0, "absent"}, {0, "misses"}, {1, "flat"}};
    const struct figure figures[] = {{"a", "", formula, nullptr}, {"b", "", formula, nullptr}};
    struct kernel kernel = {.params = params,
                            .param_count = 2,
                            .outputs = &(struct output){.name = "gap"},
                            .output_count = 1,
                            .figures = figures,
                            .confirmations = confirmations,
                            .confirmation_count = 3};
    return figure_evaluate(&arena, &kernel, figure, 1, &inputs);
}

TEST(test_figure_evaluate_propagates_uncertainty)
{
    assert_true(evaluate_figure("level(1, 1)", 0).quantity.uncertainty == 0.01);
    struct quantity widened =
        evaluate_figure("step(1, 1) + margin(0 if isolated else 3)", 0).quantity;
    assert_true(widened.value == 16 && widened.uncertainty == 3);
    assert_true(evaluate_figure("32 if at(1, 1) < 4.001 else 64", 0).quantity.is_noisy);
    assert_false(evaluate_figure("32 if at(1, 1) < 4.1 else 64", 0).quantity.is_noisy);
    for (size_t i = 0; i < inputs.reading_count; i++)
        inputs.readings[i].hz.uncertainty = 4e7;
    struct quantity rate = evaluate_figure("rate(1)", 0).quantity;
    assert_true(__builtin_fabs(rate.uncertainty / rate.value - 0.02) < 1e-9);
}

TEST(test_figure_extreme_prefers_clean_result_within_uncertainty)
{
    inputs.readings[3].y = (struct quantity){3.9, 0.2, .is_noisy = true};
    struct quantity lowest = evaluate_figure("lowest(1)", 0).quantity;
    assert_true(lowest.value == 4 && !lowest.is_noisy && lowest.uncertainty > 0.09);
    inputs.readings[3].y.value = 3;
    lowest = evaluate_figure("lowest(1)", 0).quantity;
    assert_true(lowest.value == 3 && lowest.is_noisy);
}

TEST(test_figure_consensus_needs_two_equal_outputs)
{
    static const double attempts[] = {18, 0, 16, 18};
    inputs.reading_count = ARRAY_SIZE(attempts);
    assert_non_null(evaluate_figure("consensus('gap')", 0).quantity.reason);
    for (size_t i = 0; i < ARRAY_SIZE(attempts); i++)
        inputs.readings[i].outputs[0].value = attempts[i];
    struct quantity ways = evaluate_figure("consensus('gap')", 0).quantity;
    assert_true(ways.value == 18 && ways.uncertainty == 2.25);
}

TEST(test_figure_evaluate_each_function)
{
    static const struct {
        const char *formula;
        double value;
    } cases[] = {
        {"step(1, 1)", 16},        {"STEP(1, 2) + 2", 34},      {"knee(1, 2)", 32},
        {"level(1, 1)", 4},        {"level(0, 1)", 14},         {"rises(2)", 1},
        {"at(2, 33)", 14},         {"at(2, 32) / hz * 1e9", 2}, {"highest() - lowest(1)", 10},
        {"climb(0.25, 2)", 32},    {"at(1, step(1, 1))", 4},    {"output('gap', 1, 3)", 300},
        {"claim('l1d.ways')", 12},
    };
    for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
        struct quantity quantity = evaluate_figure(cases[i].formula, 0).quantity;
        if (quantity.reason || quantity.value != cases[i].value)
            fail_msg("%s gives %f: %s", cases[i].formula, quantity.value, quantity.reason);
    }
    assert_true(evaluate_figure("step(1, 1)", 0).quantity.is_estimate);
}

TEST(test_figure_rate_uses_clock_of_each_result)
{
    /* The fewest cycles, but not the least time. */
    inputs.readings[0].y.value = 3;
    inputs.readings[0].hz.value = 1e9;
    struct quantity rate = evaluate_figure("rate(1)", 0).quantity;
    assert_true(rate.value == 5e8 && rate.is_estimate && rate.uncertainty > 0);
    assert_true(evaluate_figure("rate(1, 1)", 0).quantity.value == 1e9 / 3);
    inputs.readings[0].hz.reason = "no clock";
    assert_true(evaluate_figure("rate(1)", 0).quantity.value == 5e8);
    assert_string_equal(evaluate_figure("rate(1, 1)", 0).quantity.reason, "no clock");
}

TEST(test_figure_evaluate_gives_reason_without_value)
{
    static const char *const cases[][2] = {
        {"step(2, 1)", "no clear step"},     {"level(2, 1)", "no clear step"},
        {"climb(1.5, 1)", "no clear step"},  {"step(-1, 1)", "no clear step"},
        {"step(1)", "does not say which"},   {"at(1)", "does not say which"},
        {"kind", "does not say which"},      {"at(3, 1)", "omits"},
        {"figure('L9')", "the figure 'L9'"}, {"unknown('who knows')", "who knows"},
        {"stop(1)", "no function 'stop'"},   {"m + 1", "no parameter 'm'"},
        {"step()", "from 1 to 2"},           {"claim('l9.size')", "not a claim"},
        {"output('x')", "no output 'x'"},
    };
    for (size_t i = 0; i < ARRAY_SIZE(cases); i++)
        assert_mentions(evaluate_figure(cases[i][0], 0).quantity.reason ?: "", cases[i][1]);
}

TEST(test_figure_evaluate_confirms_step_by_event)
{
    struct figure_value value = evaluate_figure("step(1, 2) * 8", 0);
    assert_true(value.step == 32 && value.is_confirmed);
    assert_string_equal(value.param, "n");
    assert_string_equal(value.event, "misses");
    value = evaluate_figure("step(1, 2)", 1);
    assert_string_equal(value.event, "flat");
    assert_false(value.is_confirmed);
    assert_null(evaluate_figure("level(1, 2)", 0).event);
}

static uint64_t get_cpu_property(const char *name)
{
    struct cpu_info fake;
    uint64_t value;
    cpu_identify(&fake);
    assert_true(cpu_property_find(&fake, name, &value));
    return value;
}

TEST(test_cpu_property_reads_tlbs_of_each_vendor)
{
    fake_cpu_load("skylake");
    *fake_cpu_get_leaf(2, 0) = (struct cpuid){0x76036301, 0x00f0b5ff, 0, 0x00c30000};
    assert_true(get_cpu_property("dtlb1.entries") == 64 &&
                get_cpu_property("dtlb1.2m.entries") == 32);
    assert_true(get_cpu_property("dtlb2.entries") == 1536 &&
                get_cpu_property("itlb1.2M.entries") == 8);

    fake_cpu_load("icelake");
    *fake_cpu_get_leaf(0x18, 0) = (struct cpuid){4, 0, 0, 0};
    *fake_cpu_get_leaf(0x18, 1) = (struct cpuid){0, 0x10000f, 1, 0x125}; /* for stores only */
    *fake_cpu_get_leaf(0x18, 2) = (struct cpuid){0, 0x40001, 16, 0x4024};
    *fake_cpu_get_leaf(0x18, 3) = (struct cpuid){0, 0x80007, 128, 0x4043};
    *fake_cpu_get_leaf(0x18, 4) = (struct cpuid){0, 0x80009, 128, 0x4043};
    assert_true(get_cpu_property("dtlb1.entries") == 64 &&
                get_cpu_property("dtlb1.1g.entries") == 0);
    assert_true(get_cpu_property("dtlb2.entries") == 2048 &&
                get_cpu_property("itlb2.2m.entries") == 1024);

    fake_cpu_load("zen5");
    *fake_cpu_get_leaf(0x80000005, 0) = (struct cpuid){0xff60ff40, 0xff60ff40, 0, 0};
    *fake_cpu_get_leaf(0x80000006, 0) = (struct cpuid){0x40802040, 0x60804040, 0, 0};
    fake_cpu_get_leaf(0x80000021, 0)->eax |= BIT(14);
    assert_true(get_cpu_property("dtlb1.entries") == 96 && get_cpu_property("itlb1.entries") == 64);
    assert_true(get_cpu_property("dtlb2.entries") == 4096 &&
                get_cpu_property("itlb2.entries") == 2048);
}

TEST(test_cpu_property_finds_caches_by_level_and_type)
{
    static const struct cpu_info two_levels = {.caches = {{1, "data", 48 * KiB, 12, 64},
                                                          {1, "instruction", 32 * KiB, 8, 32},
                                                          {2, "unified", MiB, 16, 128}},
                                               .cache_count = 3};
    static const char *const names[] = {"l1d.size", "L1I.ways", "line", "llc.line", "l3.size"};
    static const uint64_t values[] = {48 * KiB, 8, 64, 128, 0};
    uint64_t value;
    for (size_t i = 0; i < ARRAY_SIZE(names); i++)
        assert_true(cpu_property_find(&two_levels, names[i], &value) && value == values[i]);
    assert_false(cpu_property_find(&two_levels, "l2.sizes", &value));
}

static const char *print_figures(enum format format, struct summary_extent screen)
{
    static const char *const figures[] = {
        ("`L1D size`,`value`:49152,`uncertainty`:1023,`unit`:`byte`,`source`:`pmu`,`claim`:49152,"
         "`confirmed`:{`event`:`e`,`verdict`:`yes`}"),
        "`Fusion`,`value`:1,`unit`:`yes/no`,`source`:`emulated`",
        "`=Odd\\u001b`,`value`:14.04,`unit`:`cycles`,`source`:`estimate`,`noisy`:true",
        "`L3 size`,`reason`:`no clear step`,`unit`:`byte`,`claim`:33554432",
        "`Vast`,`value`:1e300,`uncertainty`:1e300,`unit`:`byte`,`claim`:1e300",
    };
    struct printer printer = {.format = format};
    printer.summary.screen = screen;
    text_truncate(&out, 0);
    for (size_t i = 0; i < ARRAY_SIZE(figures); i++) {
        char *line = arena_printf(&arena, "{`type`:`figure`,`group`:`g`,`name`:%s}", figures[i]);
        for (char *quote = line; (quote = strchr(quote, '`'));)
            *quote = '"';
        assert_true(print_line(&printer, line, &out, &(struct error){}));
    }
    printer_flush(&printer, &out);
    return out.data;
}

TEST(test_summary_keeps_flags_and_fits_width)
{
    const char *table = print_figures(FORMAT_TABLE, (struct summary_extent){});
    assert_mentions(table, " 48+-1 KiB [48] * ");
    assert_mentions(table, " (yes)\n");
    assert_mentions(table, " ~14.0? cycles");
    assert_mentions(table, "- no clear step: L3 size [32M]");
    assert_null(strchr(table, '\033'));
    for (const char *line = table; *line; line += strcspn(line, "\n") + 1)
        assert_in_range(strcspn(line, "\n"), 0, TABLE_WIDTH - 1);
    assert_mentions(print_figures(FORMAT_TABLE, (struct summary_extent){128, 40}), " (yes)   =Odd");
    assert_mentions(print_figures(FORMAT_TABLE, (struct summary_extent){80, 9}),
                    "*   Fusion (yes)   =Odd");
    const char *csv = print_figures(FORMAT_CSV, (struct summary_extent){});
    assert_mentions(csv, ",L1D size,49152.0,1023.0,byte,pmu,no,49152.0,yes,e,,\n");
    assert_mentions(csv, ",'=Odd");
    assert_mentions(csv, ",L3 size,,,byte,,no,33554432.0,,,no clear step,\n");
}

FIXTURES(.set_up_group = create_readings, .tear_down = create_readings,
         .tear_down_group = free_fixtures)
