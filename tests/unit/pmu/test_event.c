/* Event specifications and their encodings. Expected values are literals from the manuals. */
#include "lib/parse.h"
#include "pmu/driver.h"
#include "tests/unit/support/fake_pmu.h"
#include "tests/unit/support/unit.h"

#define FIXED(n) BIT(PMU_FIRST_FIXED + (n))

/* The expected encoding of the event specification `text` on the model `cpu`. */
struct example {
    const char *cpu, *text;
    uint64_t select;   /* includes the ring bits: 0x30000 by default */
    uint64_t counters; /* a mask of the allowed counters */
    uint32_t extra_msr;
    uint64_t extra_value;
};

struct rejection {
    const char *cpu, *text, *reason;
};

static void check_examples(const struct example *examples, size_t count, bool use_catalog)
{
    for (const struct example *expected = examples; expected < examples + count; expected++) {
        struct pmu *pmu = fake_pmu_select(expected->cpu);
        if (!use_catalog)
            pmu->events = (struct catalog_set){};
        else if (!pmu->events.event_count)
            skip();
        struct event event = fake_resolve_event(pmu, expected->text);
        if (event.reason[0] || event.encodings[0].select != expected->select ||
            event.counters != expected->counters ||
            event.encodings[0].extra_msr != expected->extra_msr ||
            event.extra_value != expected->extra_value)
            fail_msg("%s on %s: 0x%lx on 0x%lx, 0x%x=0x%lx %s", expected->text, expected->cpu,
                     event.encodings[0].select, event.counters, event.encodings[0].extra_msr,
                     event.extra_value, event.reason);
    }
}

// clang-format off
TEST(test_resolve_event_encodes_portable_and_raw_without_catalog)
{
    static const struct example examples[] = {
        {"icelake", "cycles", 0x3003c, 0xff | FIXED(1), 0, 0},
        {"icelake", "Instructions:u", 0x100c0, 0xff | FIXED(0), 0, 0},
        {"icelake", "instructions:k", 0x200c0, 0xff | FIXED(0), 0, 0},
        {"icelake", "instructions:c2:i", 0x28300c0, 0xff, 0, 0},
        {"icelake", "ref-cycles", 0x30300, FIXED(2), 0, 0},
        {"icelake", "slots", 0x301a4, 0xff | FIXED(3), 0, 0},
        {"icelake", "branch-instructions:uk", 0x300c4, 0xff, 0, 0},
        {"sandybridge", "cache-misses", 0x3412e, 0xff, 0, 0},
        {"lunarlake-p", "slots", 0x301a4, 0x3ff | FIXED(3), 0, 0},
        {"lunarlake-e", "r0500", 0x30073, 0xff | FIXED(4), 0, 0},
        {"icelake", "r01a3", 0x301a3, 0xf, 0, 0},
        {"icelake", "r5300c4", 0x300c4, 0xff, 0, 0},
        {"icelake", "cpu/event=0xa3,umask=0x14,cmask=20/", 0x140314a3, 0xf, 0, 0},
        {"icelake", "CPU/ Event=14, umask=1, inv, edge=1, cmask=1 /u", 0x185010e, 0xf, 0, 0},
        {"icelake", "cpu/event=0x0e,umask=1,counter=6/", 0x3010e, 0x40, 0, 0},
        {"icelake", "cpu/r01a3,cmask=1/", 0x10301a3, 0xf, 0, 0},
        {"haswell", "cpu/event=0x3c,any/", 0x23003c, 0xf, 0, 0},
        {"haswell", "cycles:any", 0x23003c, 0xf | FIXED(1), 0, 0},
        {"haswell", "r0c000ca3", 0x0c030ca3, 0x4, 0, 0},
        {"nehalem", "r0151", 0x30151, 0x3, 0, 0},
        {"skylake", "cpu/event=0x3c,in_tx,in_tx_cp/", 0x30003003c, 0x4, 0, 0},
        {"skylake", "cpu/event=0xb7,umask=1,offcore_rsp=0x10001/", 0x301b7, 0xf, 0x1a6, 0x10001},
        {"skylake", "cpu/event=0xbb,umask=1,offcore_rsp=2/", 0x301bb, 0xf, 0x1a7, 2},
        {"goldmont-plus", "cpu/event=0xb7,umask=2,offcore_rsp=2/", 0x302b7, 0xf, 0x1a7, 2},
        {"skylake", "cpu/event=0xc6,umask=1,frontend=0x11/", 0x301c6, 0xf, 0x3f7, 0x11},
        {"haswell", "cpu/event=0xcd,umask=1,ldlat=32/", 0x301cd, 0x8, 0x3f6, 32},
        {"lunarlake-e", "cpu/event=0xd0,umask=5,ldlat=4/", 0x305d0, 0x3, 0x3f6, 4},
        {"meteorlake-e", "cpu_atom/event=0x27,umask=2,snoop_rsp=1/", 0x30227, 0xf, 0x1329, 1},
        {"lunarlake-p", "cpu/event=0xc4,umask2=1,eq,cmask=1/", 0x110010300c4, 0xf, 0, 0},
        {"lunarlake-p", "cpu_core/event=0xc4,umask=0x102/", 0x100000302c4, 0xf, 0, 0},
        {"k10", "cycles", 0x30076, 0xf, 0, 0},
        {"zen2", "branches", 0x300c2, 0x3f, 0, 0},
        {"zen4", "ref-cycles", 0x100030120, 0x3f, 0, 0},
        {"zen4", "cpu/event=0x1a0,umask=1/", 0x1000301a0, 0x3f, 0, 0},
        {"zen4", "r20000078f", 0x20003078f, 0x3f, 0, 0},
        {"zen4", "rff03", 0x3ff03, 0x15, 0, 0},
        {"k10", "rff03", 0x3ff03, 0xf, 0, 0},
    };
    check_examples(examples, ARRAY_SIZE(examples), false);
}

TEST(test_resolve_event_applies_catalog_constraints)
{
    static const struct example examples[] = {
        {"haswell", "cycle_activity.stalls_l1d_pending", 0x0c030ca3, 0x4, 0, 0},
        {"haswell", "INST_RETIRED.ANY", 0x300c0, 0xf | FIXED(0), 0, 0},
        {"nehalem", "CPU_CLK_UNHALTED.REF", 0x30300, FIXED(2), 0, 0},
        {"sandybridge", "UOPS_DISPATCHED_PORT.PORT_0", 0x301a1, 0xff, 0, 0},
        {"sandybridge", "MEM_UOPS_RETIRED.ALL_LOADS", 0x381d0, 0xf, 0, 0},
        {"icelake", "UOPS_ISSUED.ANY:c1:e1:i1", 0x187010e, 0xff, 0, 0},
        {"icelake", "cpu/uops_issued.any,cmask=2/k", 0x202010e, 0xff, 0, 0},
        {"icelake", "L2_RQSTS.RFO_MISS:u0x21", 0x32124, 0xf, 0, 0},
        {"icelake", "r010e", 0x3010e, 0xff, 0, 0},
        {"icelake", "r770e", 0x3770e, 0xf, 0, 0},
        {"sapphirerapids", "r08a4", 0x308a4, 0x1, 0, 0},
        {"skylake", "FRONTEND_RETIRED.DSB_MISS", 0x301c6, 0xf, 0x3f7, 0x11},
        {"skylake", "OFFCORE_RESPONSE:ocr_msr_val=0x10002", 0x301b7, 0xf, 0x1a6, 0x10002},
        {"sapphirerapids", "OCR.DEMAND_DATA_RD.ANY_RESPONSE", 0x3012a, 0xf, 0x1a6, 0x10001},
        {"alderlake-p", "BR_INST_RETIRED.COND", 0x311c4, 0xff, 0, 0},
        {"alderlake-e", "BR_INST_RETIRED.COND", 0x37ec4, 0x3f, 0, 0},
        {"lunarlake-e", "MEM_UOPS_RETIRED.LOAD_LATENCY_GT_4", 0x305d0, 0x3, 0x3f6, 4},
    };
    check_examples(examples, ARRAY_SIZE(examples), true);
    struct pmu *pmu = fake_pmu_select("skylake");
    assert_true(fake_resolve_event(pmu, "FRONTEND_RETIRED.DSB_MISS").alone);
    assert_true(fake_resolve_event(pmu, "cpu/event=0xc6,umask=1,frontend=0x400f06/").alone);
    assert_false(fake_resolve_event(pmu, "r010e").alone);
    assert_true(fake_resolve_event(pmu, "r010e:alone").alone);
    assert_mentions(fake_resolve_event(pmu, "r01c6").reason, "add frontend=VALUE");
    assert_mentions(fake_resolve_event(pmu, "UOPS_ISSUED.ANY:ldlat=3").reason, "does not apply");
    assert_string_equal(fake_resolve_event(pmu, "CYCLE_ACTIVITY.STALLS_L1D_PENDING").reason,
        "skylake has no such event; the nearest is CYCLE_ACTIVITY.STALLS_L1D_MISS");
}

TEST(test_resolve_event_sets_reason_when_unsupported)
{
    static const struct rejection rejections[] = {
        {"haswell", "slots", "this core has no slots event"},
        {"zen2", "ref-cycles", "has no ref-cycles"},
        {"icelake", "cycles:any", "'any' field"},
        {"meteorlake-p", "cpu/event=0xc4,umask2=1/", "'umask2' field"},
        {"meteorlake-p", "r1000000001", "'eq' field"},
        {"haswell", "r80001", "bits 0x80000"},
        {"haswell", "cpu/event=0x1a0/", "8 bits"},
        {"zen4", "cpu/event=0x1000/", "12 bits"},
        {"zen4", "cpu/event=0x76,in_tx/", "'in_tx' field"},
        {"zen4", "cpu/event=0xb7,offcore_rsp=1/", "only Intel's"},
        {"zen4", "cpu/event=0xfff/", "merges"},
        {"zen4", "cpu/event=3,counter=1/", "only on counter 0 or 2 or 4"},
        {"haswell", "r0148:counter=1", "only on counter 2"},
        {"haswell", "r010e:counter=4", "counter 4, which this core lacks"},
        {"haswell", "r0400", "fixed counter 3, which this core lacks"},
        {"haswell", "r8000", "names no fixed counter"},
        {"haswell", "ref-cycles:c1", "only a fixed counter"},
        {"haswell", "r01b7", "add offcore_rsp=VALUE"},
        {"haswell", "r010e:offcore_rsp=1", "does not apply"},
        {"haswell", "cycles:u=0:k=0", "every ring"},
        {"alderlake-e", "cpu_core/cycles/", "not a performance core"},
        {"k10", "ex_ret_instr", "no names for this core (family 0x10, model 0x4)"},
        {"zen4", "core-c6-residency", "no such register"},
        {"k10", "aperf", "no such register"},
    };
    for (size_t i = 0; i < ARRAY_SIZE(rejections); i++) {
        struct pmu *pmu = fake_pmu_select(rejections[i].cpu);
        struct event event = fake_resolve_event(pmu, rejections[i].text);
        assert_mentions(event.reason, rejections[i].reason);
        assert_int_equal(event.counters, 0);
    }
}

TEST(test_event_validate_reports_syntax_errors)
{
    static const char *const errors[][2] = {
        {"", "empty"},
        {"cylces", "did you mean cycles?"},
        {"cycles:", "empty"},
        {"cycles:pq", "unknown term or modifier 'pq'"},
        {"cycles:c256", "cmask is at most 255"},
        {"cycles:c1:c2", "cmask is given twice"},
        {"ticks:u", "takes no modifiers"},
        {"r10000000000000000", "at most 64 bits"},
        {"cpu/event=0x3c", "closing / is missing"},
        {"cpu/event=3c/", "event needs a number"},
        {"cpu/event=1,umsk=2/", "did you mean umask?"},
        {"cpu/umask=2/", "event= is missing"},
        {"cpu/cycles,event=1/", "not both"},
        {"cpu/event=1,ldlat=3,frontend=1/", "only one of"},
        {"cpu/event=1,width=3/", "only for a register"},
        {"uncore/event=1/", "unknown unit"},
        {"msr/611/", "in hex"},
        {"msr/0x100000000/", "32 bits"},
        {"msr/0x611=1/", "comes first"},
        {"msr/event=1/", "comes first"},
        {"msr/0x611,0x700/", "not a write"},
        {"msr/0x611/u", "but width"},
        {"msr/0x611,width=0/", "at least 1"},
        {"msr/0x1,0x2=0,0x2=0,0x2=0,0x2=0,0x2=0,0x2=0,0x2=0,0x2=0,0x2=0,0x2=0,0x2=0/", "at most 10"},
    };
    for (size_t i = 0; i < ARRAY_SIZE(errors); i++) {
        struct error error;
        assert_false(event_validate(errors[i][0], &error));
        assert_mentions(error.message, errors[i][1]);
    }
}
// clang-format on

TEST(test_resolve_event_applies_family_15h_constraints)
{
    fake_cpu_load("zen2");
    fake_cpu_set_model(0x15, 2, 0);
    struct pmu *pmu = fake_pmu_identify();
    assert_int_equal(fake_resolve_event(pmu, "cycles").counters, 0x07);
    assert_int_equal(fake_resolve_event(pmu, "instructions").counters, 0x3f);
    assert_int_equal(fake_resolve_event(pmu, "r0f00").counters, 0x38);
    assert_int_equal(fake_resolve_event(pmu, "rff03").counters, 0x08);
    assert_mentions(fake_resolve_event(pmu, "r07e0").reason, "no core counter");
}

TEST(test_resolve_event_accepts_msrs_and_clock_without_pmu)
{
    struct pmu *pmu = fake_pmu_select("skylake");
    pmu_mark_unavailable(pmu, "none here");
    assert_string_equal(fake_resolve_event(pmu, "cycles").reason, "none here");
    struct event ticks = fake_resolve_event(pmu, "msr/tsc/");
    assert_true(!ticks.reason[0] && ticks.probe.kind == PROBE_CLOCK && !ticks.counters);
    struct event energy = fake_resolve_event(pmu, "power/energy-pkg/");
    assert_true(energy.probe.index == 0x611 && energy.min_seconds > 0.09);
    assert_int_equal(fake_resolve_event(pmu, "cstate_core/c6-residency/").probe.index, 0x3fd);
    assert_int_equal(fake_resolve_event(pmu, "msr/0x611/").probe.mask, UINT32_MAX);
    assert_int_equal(fake_resolve_event(pmu, "msr/0x706,width=44/").probe.mask, BIT(44) - 1);
    assert_true(event_is_raw("msr/0x611/") && event_is_raw("rc0") && event_is_raw("cpu/event=1/"));
    assert_false(event_is_raw("aperf") || event_is_raw("cpu/cycles/") ||
                 event_is_raw("ref-cycles"));
}

static void check_name(const struct catalog_set *set, const struct pmu *pmu,
                       const struct catalog_event *entry)
{
    struct catalog_event found;
    struct error error;
    char text[200];
    assert_true(catalog_find_event(set, entry->name, &found));
    assert_memory_equal(&found.fields, &entry->fields, sizeof(found.fields));
    if (!event_validate(entry->name, &error) || event_is_raw(entry->name))
        fail_msg("%s: %s cannot be spelt", set->name, entry->name);
    if (!pmu)
        return;
    snprintf(text, sizeof(text), "%s%s", entry->name,
             entry->fields.flags & FLAG_NEEDS_VALUE ? ":offcore_rsp=1" : "");
    struct event event = fake_resolve_event(pmu, text);
    if (pmu_assign_counters(pmu, &event, 1) != 1 || event.reason[0] ||
        !(event.counters & BIT(event.counter)))
        fail_msg("%s: %s: %s", set->name, text, event.reason);
}

/* The Arm driver is not linked, so Arm's events are only looked up. */
TEST(test_resolve_event_encodes_every_catalog_event)
{
    struct catalog catalog = catalog_get_builtin();
    struct catalog_set set;
    struct packed_model model;
    struct catalog_event entry;
    size_t counts[2] = {};
    for (size_t i = 0; catalog_get_set(&catalog, i, &set); i++) {
        for (size_t row = 0; catalog_get_model(&catalog, row, &model) && model.set != i;)
            row++;
        const struct pmu *pmu = fake_pmu_select_for_set(set.name);
        assert_true(pmu || model.vendor == CATALOG_ARM);
        for (size_t j = 0; j < set.event_count; j++) {
            assert_true(catalog_get_event(&set, j, &entry));
            check_name(&set, pmu, &entry);
        }
        counts[!pmu] += set.event_count;
    }
    if (!counts[0])
        skip();
    print_message("# %zu events on x86, %zu on Arm\n", counts[0], counts[1]);
}

TEST(test_event_validate_suggests_nearest_name)
{
    struct error error;
    if (!fake_pmu_select_for_set("haswell"))
        skip();
    assert_false(event_validate("mem_load_retried.l1_hit", &error));
    assert_mentions(error.message, "did you mean MEM_LOAD_RETIRED.L1_HIT?");
}
