/* Tests binding and computing metrics on specific CPU models. */
#include "bench/builtin/builtin_files.h"
#include "bench/metrics/evaluator.h"
#include "lib/parse.h"
#include "pmu/event_groups.h"
#include "tests/unit/support/fake_pmu.h"
#include "tests/unit/support/unit.h"

#include <math.h>

static struct job job;
static struct metric_evaluator evaluator;

static void require_known_catalog(void)
{
    struct catalog catalog = catalog_get_builtin();
    if (strcmp(catalog_get_source(&catalog), "linux-source-7.3") != 0)
        skip();
}

/* Loads the built-in measurements, and then `text` as another unless it is null. */
static void load_metrics(const char *text)
{
    struct error error;
    job_free(&job);
    job_init(&job, CONTEXT_TARGET);
    for (size_t i = 0; builtin_get_measurement(i); i++)
        assert_true(metrics_add_measurements(&job, builtin_get_measurement(i)->name, &error));
    if (text && !(job_embed_file(&job, "x.txt", text, &error) &&
                  metrics_add_measurements(&job, "x.txt", &error)))
        fail_msg("%s", error.message);
}

static void use_pmu(const struct pmu *pmu, enum sibling_state sibling, bool has_perf_metrics)
{
    evaluator = (struct metric_evaluator){
        &job.arena, job.measure.metrics, pmu,
        1000000000, .sibling = sibling,  .has_perf_metrics = has_perf_metrics};
}

static void use_model(const char *name)
{
    struct catalog catalog = catalog_get_builtin();
    struct catalog_set set;
    for (size_t i = 0; catalog_get_set(&catalog, i, &set) && strcmp(set.name, name) != 0;)
        i++;
    evaluator = evaluator_create_for_model(&job.arena, job.measure.metrics, &set);
}

static const struct metric_operand *bind_metric(const char *name)
{
    size_t i = 0;
    while (strcmp(job.measure.metrics->shown[i].metric->name, name) != 0)
        i++;
    return evaluator_bind_metric(&evaluator, job.measure.metrics->shown[i].metric);
}

/* `counts` has NAME=VALUE for the events that are not 0. Each is uncertain by 1%. */
static struct quantity compute_metric(const char *name, const char *counts)
{
    const struct metric_operand *operand = bind_metric(name);
    struct quantity *values = arena_alloc(&job.arena, evaluator.input_count * sizeof(*values));
    for (size_t i = 0; i < evaluator.input_count; i++) {
        const char *key = arena_printf(&job.arena, " %s=", evaluator.inputs[i]->name);
        const char *match = strcasestr(arena_printf(&job.arena, " %s", counts), key);
        values[i].value = match ? strtod(match + strlen(key), nullptr) : 0;
        values[i].uncertainty = values[i].value / 100;
        values[i].is_estimate = strcmp(key, " ticks=") == 0;
        values[i].is_noisy = strcmp(key, " branches=") == 0;
    }
    return evaluator_compute_metric(&evaluator, operand->metric, values);
}

static void assert_value(const char *name, const char *counts, double expected)
{
    struct quantity value = compute_metric(name, counts);
    if (value.reason || fabs(value.value - expected) > 1e-9)
        fail_msg("%s is %g, not %g: %s", name, value.value, expected, value.reason ?: "");
}

/*
 * For each model, a hexadecimal digit per measurement with the number of metrics that bind:
 * topdown, stalls, dcache, icache, dtlb, itlb, branch, ports and flops.
 */
static const char *const resolvable_counts[][2] = {
    {"cc85448a5", "alderlake-p emeraldrapids graniterapids icelake icelakex meteorlake-p "
                  "rocketlake sapphirerapids tigerlake"},
    {"a86311820", "alderlake-e alderlaken"},
    {"001200510", "bonnell"},
    {"cb85447b5", "broadwell broadwellde broadwellx"},
    {"cc85447b5", "cascadelakex skylakex"},
    {"066344720", "elkhartlake snowridgex"},
    {"005202720", "goldmont"},
    {"005213720", "goldmontplus"},
    {"a85344825", "arrowlake-e grandridge meteorlake-e sierraforest"},
    {"cb85446b0", "haswell haswellx"},
    {"cb8544690", "ivybridge ivytown"},
    {"c95444690", "jaketown"},
    {"002200720", "knightslanding silvermont"},
    {"cc8544825", "arrowlake-p lunarlake-p"},
    {"a84344825", "lunarlake-e"},
    {"085344825", "arrowlake-lpe"},
    {"015234615", "clearwaterforest"},
    {"cb7544825", "pantherlake-p"},
    {"075234625", "pantherlake-e"},
    {"cb4544625", "novalake-p"},
    {"020210500", "novalake-e"},
    {"015331550", "nehalemep nehalemex"},
    {"c94444690", "sandybridge"},
    {"cc85446b5", "skylake"},
    {"015342550", "westmereep-dp westmereep-sp westmereex"},
    {"003333863", "zen1"},
    {"017433863", "zen2"},
    {"028333863", "zen3"},
    {"d58433823", "zen4 zen5"},
    {"d44423723", "zen6"},
    {"002222400", "cortex-a34 cortex-a35"},
    {"020100500", "cortex-a53"},
    {"037333400", "cortex-a55"},
    {"037233400", "cortex-a65-e1 cortex-a76 neoverse-n1 cortex-a77"},
    {"005222400", "cortex-a57-a72 emag"},
    {"004222400", "cortex-a73"},
    {"035233400", "cortex-a75"},
    {"447233413", "neoverse-v1 cortex-a710 cortex-x2 neoverse-n2-v2"},
    {"447233410", "cortex-a78 cortex-x1 neoverse-v3 t410"},
    {"446233410", "neoverse-n3 monaka"},
    {"447333410", "cortex-a510"},
    {"002000400", "thunderx2"},
    {"032222403", "a64fx"},
    {"001000400", "hip08"},
    {"a45333410", "ampereone ampereonex"},
    {"443233410", "arm-common"},
};

static const char *count_resolvable(void)
{
    char *counts = arena_alloc(&job.arena, 10);
    for (size_t index = 1; index <= 9; index++) {
        unsigned count = 0;
        for (size_t i = 0; i < job.measure.metrics->shown_count; i++) {
            const struct metric *metric = job.measure.metrics->shown[i].metric;
            count += strcmp(metric->file->name, builtin_get_measurement(index)->name) == 0 &&
                     !evaluator_bind_metric(&evaluator, metric)->reason;
        }
        counts[index - 1] = "0123456789abcdef"[count];
    }
    return counts;
}

TEST(test_evaluator_bind_metric_on_every_model)
{
    struct catalog catalog = catalog_get_builtin();
    struct catalog_set set;
    require_known_catalog();
    load_metrics(nullptr);
    for (size_t i = 0; catalog_get_set(&catalog, i, &set); i++) {
        const char *expected = "not listed", *word = arena_printf(&job.arena, " %s ", set.name);
        for (size_t row = 0; row < ARRAY_SIZE(resolvable_counts); row++)
            if (strstr(arena_printf(&job.arena, " %s ", resolvable_counts[row][1]), word))
                expected = resolvable_counts[row][0];
        evaluator = evaluator_create_for_model(&job.arena, job.measure.metrics, &set);
        if (strcmp(count_resolvable(), expected) != 0)
            fail_msg("%s has %s, and should have %s", set.name, count_resolvable(), expected);
        /* The real driver can encode them. This fake gives every core PERF_METRICS. */
        struct pmu *pmu = fake_pmu_select_for_set(set.name);
        use_pmu(pmu, SIBLING_IDLE, true);
        if (pmu)
            assert_string_equal(count_resolvable() + 1, expected + 1);
    }
}

TEST(test_formula_parse_accepts_vendor_formulas)
{
    struct catalog catalog = catalog_get_builtin();
    struct catalog_set set;
    struct catalog_metric metric;
    struct error error;
    size_t count = 0;
    require_known_catalog();
    for (size_t i = 0; catalog_get_set(&catalog, i, &set); i++)
        for (size_t j = 0; catalog_get_metric(&set, j, &metric); j++, count++)
            if (!formula_parse(&job.arena, metric.formula, &error))
                fail_msg("%s of %s: %s", metric.name, set.name, error.message);
    assert_true(count > 4000);
}

TEST(test_evaluator_bind_metric_stall_encodings)
{
    static const char *const names[] = {"stalled", "stalled_on_load", "stalled_l1d_miss",
                                        "stalled_l2_miss", "stalled_l3_miss"};
    static const struct {
        const char *cpu;
        uint32_t selects[5];
    } generations[] = {
        {"sandybridge", {0x040004a3, 0, 0x060006a3, 0x050005a3, 0}},
        {"haswell", {0x040004a3, 0x060006a3, 0x0c000ca3, 0x050005a3, 0}},
        {"skylake", {0x040004a3, 0x140014a3, 0x0c000ca3, 0x050005a3, 0x060006a3}},
        {"icelake", {0x040004a3, 0x140014a3, 0x0c000ca3, 0x050005a3, 0x060006a3}},
        {"sapphirerapids", {0x040004a3, 0x050021a6, 0x03000347, 0x05000547, 0x09000947}},
        {"alderlake-p", {0x040004a3, 0x050021a6, 0x03000347, 0x05000547, 0x09000947}},
    };
    require_known_catalog();
    load_metrics(nullptr);
    for (size_t i = 0; i < ARRAY_SIZE(generations); i++) {
        use_pmu(fake_pmu_select(generations[i].cpu), SIBLING_IDLE, true);
        for (size_t j = 0; j < ARRAY_SIZE(names); j++) {
            const struct metric_operand *operand = bind_metric(names[j]);
            uint64_t select = operand->reason
                                  ? 0
                                  : evaluator.inputs[operand->inputs.items[0]]->encodings[0].select;
            assert_int_equal(select & ~GENMASK(17, 16), generations[i].selects[j]);
        }
    }
}

TEST(test_evaluator_compute_metric_slots_depend_on_sibling)
{
    static const char counts[] =
        "CPU_CLK_UNHALTED.THREAD=100 CPU_CLK_UNHALTED.THREAD_ANY=100 UOPS_RETIRED.RETIRE_SLOTS=120 "
        "CPU_CLK_UNHALTED.ONE_THREAD_ACTIVE=2 CPU_CLK_UNHALTED.REF_XCLK=4";
    require_known_catalog();
    load_metrics(nullptr);
    struct pmu *pmu = fake_pmu_select("haswell");
    pmu->cpu.thread_bits = 1;
    use_pmu(pmu, SIBLING_IDLE, true);
    assert_value("retiring", counts, 120.0 / 400);
    assert_int_equal(bind_metric("retiring")->inputs.count, 2);
    use_pmu(pmu, SIBLING_BUSY, true);
    assert_value("retiring", counts, 120.0 / 200);
    use_pmu(pmu, SIBLING_UNKNOWN, false);
    assert_value("retiring", counts, 120.0 / 300);
    /* A guest with one thread for each core may still have a sibling on its host. */
    pmu->cpu.thread_bits = 0;
    snprintf(pmu->cpu.hypervisor, sizeof(pmu->cpu.hypervisor), "KVMKVMKVM");
    use_pmu(pmu, SIBLING_UNKNOWN, false);
    assert_value("retiring", counts, 120.0 / 300);
    /* Eight counters mean that SMT is off. */
    pmu = fake_pmu_select("sandybridge");
    pmu->cpu.thread_bits = 1;
    use_pmu(pmu, SIBLING_UNKNOWN, false);
    assert_value("retiring", counts, 120.0 / 400);
}

TEST(test_evaluator_compute_metric_without_perf_metrics)
{
    static const char counts[] =
        "slots=600 TOPDOWN.SLOTS=600 cycles=100 UOPS_RETIRED.SLOTS=150 IDQ_BUBBLES.CORE=90 "
        "IDQ_UOPS_NOT_DELIVERED.CORE=90 TOPDOWN.BACKEND_BOUND_SLOTS=300 "
        "TOPDOWN.MEMORY_BOUND_SLOTS=240 IDQ_UOPS_NOT_DELIVERED.CYCLES_0_UOPS_DELIV.CORE=10";
    require_known_catalog();
    load_metrics(nullptr);
    use_pmu(fake_pmu_select("icelake"), SIBLING_UNKNOWN, false);
    assert_value("backend_bound", counts, 0.5);
    assert_value("bad_speculation", counts, 0.1);
    use_pmu(fake_pmu_select("sapphirerapids"), SIBLING_UNKNOWN, false);
    assert_value("retiring", counts, 0.25);
    assert_value("core_bound", counts, 0.1);
    assert_value("fetch_latency", counts, 0.1);
    for (size_t i = 0; i < evaluator.input_count; i++)
        assert_int_equal(evaluator.inputs[i]->perf_metric, 0);
}

TEST(test_evaluator_compute_metric_arm_slots_and_revision)
{
    static const char counts[] = "CPU_CYCLES=100 STALL_SLOT_FRONTEND=200 BR_MIS_PRED=2 "
                                 "FETCH_BUBBLE=40";
    require_known_catalog();
    load_metrics(nullptr);
    /* Before r0p3, Neoverse N2 counts one stalled slot too many in each cycle. */
    for (unsigned revision = 2; revision <= 3; revision++) {
        use_model("neoverse-n2-v2");
        struct pmu *pmu = (struct pmu *)evaluator.pmu;
        pmu->cpu =
            (struct cpu_info){VENDOR_ARM, .family = 0x41, .model = 0xd49, .stepping = revision};
        pmu->slots_per_cycle = 5;
        assert_value("frontend_bound", counts, (revision == 3 ? 0.4 : 0.2) - 0.02);
    }
    use_model("cortex-x2");
    ((struct pmu *)evaluator.pmu)->slots_per_cycle = 0;
    assert_mentions(bind_metric("frontend_bound")->reason, "number of issue slots");
    use_model("hip08");
    evaluator.is_catalog_only = false;
    assert_value("frontend_bound", counts, 0.1);
}

TEST(test_evaluator_compute_metric_propagates_flags)
{
    load_metrics("metric rate = branches / ticks\nmetric each = cycles / instructions\n"
                 "metric other\n amd = 1\n arm = 2\n");
    use_pmu(fake_pmu_select("skylake"), SIBLING_IDLE, true);
    struct quantity rate = compute_metric("rate", "branches=10 ticks=5");
    assert_true(rate.value == 2 && fabs(rate.uncertainty - 0.04) < 1e-12);
    assert_true(rate.is_estimate && rate.is_noisy);
    struct quantity each = compute_metric("each", "cycles=3 instructions=1");
    assert_false(each.is_estimate || each.is_noisy);
    assert_mentions(compute_metric("each", "cycles=3").reason, "divide by zero");
    assert_mentions(bind_metric("other")->reason, "no formula for this CPU");
}

TEST(test_evaluator_compute_metric_uncertain_divisor_is_noisy)
{
    load_metrics("metric rate = instructions / cycles\n");
    use_pmu(fake_pmu_select("skylake"), SIBLING_IDLE, true);
    const struct metric_operand *rate = bind_metric("rate");
    const struct quantity rare = {5, .uncertainty = 2}, common = {5000, .uncertainty = 2};
    struct quantity counts[2];
    for (int is_rare = 0; is_rare < 2; is_rare++) {
        counts[rate->inputs.items[0]] = rare;
        counts[rate->inputs.items[1]] = is_rare ? rare : common;
        assert_int_equal(evaluator_compute_metric(&evaluator, rate->metric, counts).is_noisy,
                         is_rare);
    }
}

TEST(test_evaluator_denoise_count_zeroes_stray_counts)
{
    assert_true(evaluator_denoise_count((struct quantity){.value = 0.002}, 1000).value == 0);
    assert_true(evaluator_denoise_count((struct quantity){.value = 0.002}, 1000).uncertainty ==
                0.002);
    assert_true(
        evaluator_denoise_count((struct quantity){0.004, .uncertainty = 0.003}, 1000).value == 0);
    assert_true(evaluator_denoise_count((struct quantity){-1, 2, .is_noisy = true}, 1).value == 0);
    assert_true(evaluator_denoise_count((struct quantity){1, 2, .is_noisy = true}, 1).value == 1);
    assert_true(evaluator_denoise_count((struct quantity){.value = 0.003}, 1000).value == 0.003);
    assert_true(evaluator_denoise_count((struct quantity){.value = -0.5}, 1000).value == -0.5);
    assert_true(evaluator_denoise_count((struct quantity){.value = 1}, 1).value == 1);
}

TEST(test_evaluator_compute_metric_busiest_of_combined_ports)
{
    require_known_catalog();
    load_metrics(nullptr);
    use_pmu(fake_pmu_select("sapphirerapids"), SIBLING_IDLE, true);
    assert_value("busiest_port", "cycles=10 UOPS_DISPATCHED.PORT_5_11=10", 1);
    assert_value("busiest_port", "cycles=10 UOPS_DISPATCHED.PORT_5_11=4 UOPS_DISPATCHED.PORT_6=2",
                 0.2);
}

TEST(test_evaluator_bind_metric_limits_nesting)
{
    struct text text = {};
    text_add(&text, "metric m0 = cycles\n");
    for (int i = 1; i < 300; i++)
        text_printf(&text, "metric m%d = m%d + m%d\n", i, i - 1, i - 1);
    load_metrics(text.data);
    for (int order = 0; order < 2; order++) {
        use_pmu(fake_pmu_select("skylake"), SIBLING_IDLE, true);
        if (order)
            assert_mentions(compute_metric("m299", "cycles=1").reason, "too deeply");
        assert_value("m35", "cycles=1", 0x1p35);
        assert_mentions(compute_metric("m60", "cycles=1").reason, "too deeply");
    }
    text_free(&text);
}

/* Groups random sets of events on four counters. Some events are restricted to one counter. */
TEST(test_event_groups_share_pass_not_counter)
{
    enum { EVENTS = 12, SETS = 8 };
    const struct pmu *pmu = fake_pmu_select("haswell");
    for (uint64_t round = 0, seed = 1; round < 200; round++) {
        struct arena arena = {};
        struct event events[EVENTS], *list[EVENTS], placed[SETS * 5];
        unsigned numbers[SETS * 5];
        size_t count = 0;
        for (size_t i = 0; i < EVENTS; i++) {
            uint64_t counters = random_next(&seed) % 4 ? 0xf : BIT(random_next(&seed) % 4);
            events[i] =
                (struct event){.counters = counters, .encodings = {{i + 1}}, .encoding_count = 1};
            list[i] = &events[i];
        }
        struct event_grouping grouping = {&arena, pmu, .events = list};
        for (size_t set = 0; set < SETS; set++) {
            size_t requested[5], size = 1 + random_next(&seed) % 5, first = random_next(&seed);
            for (size_t i = 0; i < size; i++)
                placed[i] = events[requested[i] = (first % EVENTS + 5 * i) % EVENTS];
            bool fits = pmu_assign_counters(pmu, placed, size) == 1;
            assert_int_equal(event_group_add(&grouping, requested, size, true) != 0, fits);
        }
        for (unsigned group = 0; group < grouping.count; group++)
            for (size_t i = 0; i < grouping.groups[group].count; i++, count++) {
                placed[count] = events[grouping.groups[group].members[i]];
                numbers[count] = group + 1;
            }
        assert_int_equal(pmu_assign_groups(pmu, placed, numbers, count), MAX(grouping.count, 1));
        for (size_t i = 0; i < count; i++) {
            assert_true(placed[i].pass == numbers[i] - 1 &&
                        placed[i].counters & BIT(placed[i].counter));
            for (size_t j = 0; j < i; j++)
                assert_false(numbers[i] == numbers[j] && placed[i].counter == placed[j].counter);
        }
        arena_free(&arena);
    }
}
