/*
 * Tests the catalog compiler and reader on fixtures in both layouts. Run it from the source root.
 */
#include "tests/unit/support/fake_pmu.h"
#include "tests/unit/support/unit.h"
#include "tools/events/events.h"

#define FIXED(n) BIT(PMU_FIRST_FIXED + (n))

static struct text bytes;
static struct catalog catalog;

void exit_with_error(const char *format, ...)
{
    fail_msg("%s", format);
    abort();
}

static void compile_catalog(const char *directory)
{
    struct source source = {};
    text_free(&bytes);
    assert_true(!directory || source_read(&source, directory));
    source_write_table(&source, directory ? "toys" : "", &bytes);
    arena_free(&source.arena);
    catalog = (struct catalog){(const uint8_t *)bytes.data, bytes.length};
}

/* Selects the fake CPU `cpu`, with the event set of `key`. */
static struct pmu *select_cpu(const char *cpu, struct catalog_key key)
{
    struct pmu *pmu = fake_pmu_select(cpu);
    assert_true(catalog_find_set(&catalog, &key, &pmu->events));
    return pmu;
}

static void assert_encoding(const struct pmu *pmu, const char *name, unsigned index,
                            uint64_t select, uint32_t extra)
{
    struct event event = fake_resolve_event(pmu, name);
    assert_string_equal(event.reason, "");
    assert_int_equal(event.encodings[index].select, select);
    assert_int_equal(event.encodings[index].extra_msr, extra);
}

static void assert_described(const struct catalog_set *set, const char *name, const char *expected)
{
    struct catalog_event entry;
    struct text description = {};
    assert_true(catalog_find_event(set, name, &entry));
    catalog_describe_event(set, &entry, &description);
    assert_string_equal(text_string(&description), expected);
    text_free(&description);
}

TEST(test_source_read_parses_irregular_perfmon_fields)
{
    compile_catalog("tests/unit/fixtures/perfmon");
    struct catalog_key key = {CATALOG_INTEL, 6, 0x55, 4, CORE_PERFORMANCE, 0};
    assert_int_equal(fake_resolve_event(select_cpu("sandybridge", key), "gaps").counters, 0xfd);
    struct pmu *pmu = select_cpu("haswell", key);
    assert_string_equal(pmu->events.name, "toytown");
    assert_int_equal(fake_resolve_event(pmu, "gaps").counters, 0xd);
    assert_encoding(pmu, "GAPS", 0, 0x148714a3, 0);
    assert_described(&pmu->events, "GAPS", "Counts toy gaps. (Errata TOY1)");
    assert_int_equal(fake_resolve_event(pmu, "OLD.REF").counters, FIXED(2));
    assert_int_equal(fake_resolve_event(pmu, "NEW.CYCLES").counters, FIXED(1) | 0xf);
    assert_encoding(pmu, "TWO.CODES", 1, 0x301bb, 0x1a7);
    assert_int_equal(fake_resolve_event(pmu, "TWO.CODES").extra_value, 0x3fffc00001);
    assert_encoding(pmu, "SECOND.ONLY", 0, 0x302b7, 0x1a7);
    assert_mentions(fake_resolve_event(pmu, "BARE").reason, "offcore_rsp=VALUE");
    assert_encoding(pmu, "long:request=a:response=b:u", 0, 0x10111, 0);
    key.stepping = 5;
    assert_false(catalog_find_set(&catalog, &key, &pmu->events));
}

TEST(test_source_read_parses_newest_perfmon_fields)
{
    compile_catalog("tests/unit/fixtures/perfmon");
    struct pmu *pmu = select_cpu(
        "lunarlake-p", (struct catalog_key){CATALOG_INTEL, 18, 1, 0, CORE_PERFORMANCE, 5});
    assert_string_equal(pmu->events.name, "toylake-p");
    assert_encoding(pmu, "WIDE", 0, 0x110000300c4, 0);
    assert_true(fake_resolve_event(pmu, "WIDE").alone && fake_resolve_event(pmu, "TIED").tied);
    assert_encoding(pmu, "TIED", 3, 0x308b7, 0x3e3);
    assert_encoding(pmu, "r04b7:offcore_rsp=1", 0, 0x304b7, 0x3e2);
    assert_int_equal(fake_resolve_event(pmu, "r04b7:offcore_rsp=1").counters, BIT(2));
}

TEST(test_source_read_splits_linux_data_by_unit)
{
    compile_catalog("tests/unit/fixtures/linux");
    struct catalog_key key = {CATALOG_INTEL, 6, 0xc5, 0, CORE_PERFORMANCE, 3};
    assert_encoding(select_cpu("lunarlake-p", key), "KIND", 0, 0x100000302c4, 0);
    assert_true(fake_resolve_event(select_cpu("lunarlake-p", key), "FRONT").alone);
    key.type = CORE_EFFICIENCY;
    struct pmu *pmu = select_cpu("lunarlake-e", key);
    assert_encoding(pmu, "KIND", 0, 0x30002, 0);
    assert_encoding(pmu, "OCR", 1, 0x302b7, 0x1a7);
    assert_int_equal(fake_resolve_event(pmu, "RETIRING").counters, FIXED(6) | 0xff);
    key.native_model = 2;
    assert_encoding(select_cpu("meteorlake-e", key), "KIND", 0, 0x30003, 0);

    pmu = select_cpu("zen5",
                     (struct catalog_key){.vendor = CATALOG_AMD, .family = 26, .model = 0x5f});
    assert_int_equal(pmu->events.event_count, 1);
    assert_encoding(pmu, "SLOTS.EMPTY", 0, 0x100031ea0, 0);
    pmu = select_cpu("zen5",
                     (struct catalog_key){.vendor = CATALOG_ARM, .family = 0x41, .model = 0xd0c});
    assert_described(&pmu->events, "toy_cycles", "Ticks of a toy");
}

TEST(test_source_read_merges_sets_by_name)
{
    struct source source = {};
    assert_true(source_read(&source, "tests/unit/fixtures/perfmon"));
    size_t perfmon_set_count = source.set_count;
    assert_true(source_read(&source, "tests/unit/fixtures/linux"));
    size_t set_count = source.set_count, model_count = source.model_count;
    assert_true(set_count > perfmon_set_count);
    assert_true(source_read(&source, "tests/unit/fixtures/perfmon"));
    assert_int_equal(source.set_count, set_count);
    assert_int_equal(source.model_count, model_count);
    arena_free(&source.arena);
}

static struct catalog_metric find_metric(const char *name)
{
    struct catalog_set set;
    struct catalog_metric metric;
    for (size_t i = 0; catalog_get_set(&catalog, i, &set); i++)
        if (catalog_find_metric(&set, name, &metric))
            return metric;
    fail_msg("no set has %s", name);
    abort();
}

TEST(test_source_read_converts_formulas_to_perf_syntax)
{
    compile_catalog("tests/unit/fixtures/perfmon");
    struct catalog_metric metric = find_metric("TMA_toy_bound");
    assert_string_equal(metric.formula,
                        "(100 * topdown\\-retiring / ( TOY.A:c1 if #SMT_on >= 1 else 2.5 )) / 100");
    assert_true(metric.scale == 1 && strcmp(metric.unit, "%") == 0);
    compile_catalog("tests/unit/fixtures/linux");
    assert_string_equal(find_metric("ratio").formula, "a / b");
    metric = find_metric("tma_memory_bound");
    assert_string_equal(metric.formula, "((a) / ( (b) if #SMT_on else c + (d))) * e");
    assert_true(metric.scale == 0.01 && strcmp(metric.unit, "%") == 0);
}

TEST(test_write_table_without_data_gives_empty_catalog)
{
    struct catalog_set set;
    struct source source = {};
    compile_catalog(nullptr);
    assert_string_equal(catalog_get_source(&catalog), "");
    assert_false(catalog_get_set(&catalog, 0, &set) || source_read(&source, "tests"));
    arena_free(&source.arena);
}

/* Returns how many events it could read. */
static size_t read_everything(const struct catalog *damaged)
{
    struct catalog_set set;
    struct catalog_event entry;
    struct catalog_metric metric;
    struct text text = {};
    size_t count = 0;
    text_add(&text, catalog_get_source(damaged));
    for (size_t i = 0; catalog_get_set(damaged, i, &set); i++) {
        text_add(&text, set.name);
        for (size_t j = 0; catalog_get_event(&set, j, &entry); j++, count++) {
            catalog_describe_event(&set, &entry, &text);
            catalog_find_event(&set, entry.name, &entry);
        }
        for (size_t j = 0; catalog_get_metric(&set, j, &metric); j++) {
            catalog_describe_metric(&set, &metric, &text);
            catalog_find_metric(&set, metric.name, &metric);
        }
    }
    text_free(&text);
    return count;
}

/* Each copy is allocated at its exact size, so that the sanitizers detect any overrun. */
TEST(test_catalog_reads_stay_in_bounds_when_corrupt)
{
    uint64_t seed = 3;
    compile_catalog("tests/unit/fixtures/perfmon");
    assert_int_equal(read_everything(&catalog), 9);
    struct packed_section needed = ((struct packed_header *)bytes.data)->sections[SECTION_CHOICES];
    for (size_t round = 1; round < 5000; round++) {
        size_t size = MIN(round, bytes.length);
        uint8_t *copy = memcpy(malloc(size), bytes.data, size);
        if (size < needed.offset + needed.size)
            assert_int_equal(read_everything(&(struct catalog){copy, size}), 0);
        for (int i = 0; i < 4; i++)
            copy[random_next(&seed) % size] = (uint8_t)random_next(&seed);
        read_everything(&(struct catalog){copy, size});
        free(copy);
    }
}
