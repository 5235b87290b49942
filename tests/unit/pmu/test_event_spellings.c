/* Tests the spellings of perf, libpfm4 and LIKWID. */
#include "pmu/event_list.h"
#include "pmu/x86_64/perfmon.h"
#include "tests/unit/support/fake_pmu.h"
#include "tests/unit/support/unit.h"

#define BOTH EVTSEL_RINGS

struct example {
    const char *cpu, *text;
    uint64_t select, extra_value;
};

static void check_examples(const struct example *examples, size_t count)
{
    for (const struct example *example = examples; example < examples + count; example++) {
        struct error error;
        if (!event_validate(example->text, &error))
            fail_msg("%s", error.message);
        struct event event = fake_resolve_event(fake_pmu_select(example->cpu), example->text);
        if (event.reason[0] || event.encodings[0].select != example->select ||
            event.extra_value != example->extra_value)
            fail_msg("%s on %s: 0x%lx, 0x%lx, '%s'", example->text, example->cpu,
                     event.encodings[0].select, event.extra_value, event.reason);
    }
}

static void require_catalog(void)
{
    if (!fake_pmu_select_for_set("skylake"))
        skip();
}

TEST(test_resolve_event_accepts_perf_spellings)
{
    static const struct example examples[] = {
        {"skylake", "L1-dcache-load-misses", BOTH | 0x151, 0},
        {"skylake", "l1d-miss-read:u", EVTSEL_USR | 0x151, 0},
        {"skylake", "L1-dcache", BOTH | 0x81d0, 0},
        {"skylake", "L2-load-misses", BOTH | 0x1b7, 0x3ffc020001},
        {"skylake", "perf::PERF_COUNT_HW_CACHE_DTLB:WRITE:MISS:u", EVTSEL_USR | 0xe49, 0},
        {"skylake", "cpu/mem-stores/", BOTH | 0x82d0, 0},
        {"skylake", "cpu/mem-loads,ldlat=30/P", BOTH | 0x1cd, 30},
        {"skylake", "cpu/config=0x1b7,config1=0x10001/", BOTH | 0x1b7, 0x10001},
        {"skylake", "cpu/event=0xc4,config1=0,pc=0,period=1000,name='a,b/c:d'/k", EVTSEL_OS | 0xc4,
         0},
        {"skylake", "cpu/cmask=1,branches/", BOTH | 0x10000c4, 0},
        {"skylake", "cpu/event=cycles/", BOTH | 0x3c, 0},
        {"skylake", "cycles/period=5/upp", EVTSEL_USR | 0x3c, 0},
        {"skylake", "cycles//u", EVTSEL_USR | 0x3c, 0},
        {"skylake", "cycles:pppDSHW", BOTH | 0x3c, 0},
        {"skylake", "branches:e:I", BOTH | 0xc4, 0},
        {"skylake", "branches:e:I:c1", BOTH | 0x18400c4, 0},
        {"skylake", "r00c4:e", BOTH | 0x400c4, 0},
        {"sandybridge", "idle-cycles-backend", BOTH | 0x18001b1, 0},
        {"sapphirerapids", "LLC-stores", BOTH | 0x12a, 0x3f3ffc0002},
        {"alderlake-e", "cpu_atom/topdown-be-bound/", BOTH | 0x74, 0},
        {"zen4", "stalled-cycles-frontend", BOTH | 0xa9, 0},
        {"zen4", "dTLB-load-misses", BOTH | 0xf045, 0},
    };
    check_examples(examples, ARRAY_SIZE(examples));
    assert_int_equal(fake_resolve_event(fake_pmu_select("sapphirerapids"), "branch-loads").counters,
                     0xff);
}

TEST(test_resolve_event_accepts_libpfm_and_likwid_spellings)
{
    static const struct example examples[] = {
        {"skylake", "UOPS_ISSUED:ANY", BOTH | 0x10e, 0},
        {"skylake", "uops_issued:any:t", BOTH | 0x20010e, 0},
        {"skylake", "INST_RETIRED:ANY_P:u=1:k=0", EVTSEL_USR | 0xc0, 0},
        {"skylake", "skl::L2_RQSTS:MISS", BOTH | 0x3f24, 0},
        {"skylake", "UOPS_ISSUED", BOTH | 0x10e, 0},
        {"skylake", "ix86arch::LLC_MISSES", BOTH | 0x412e, 0},
        {"skylake", "L1D:REPLACEMENT", BOTH | 0x151, 0},
        {"skylake", "OFFCORE_RESPONSE_0:DMND_RFO:L3_MISS_LOCAL", BOTH | 0x1b7, 0x3f84000002},
        {"haswell", "L2_LINES_IN:I", BOTH | 0x1f1, 0},
        {"alderlake-p", "adl_glc::UOPS_ISSUED:ANY", BOTH | 0x1ae, 0},
        {"zen4", "RETIRED_BRANCH_INSTRUCTIONS:PMC1", BOTH | 0xc2, 0},
        {"skylake", "UOPS_ISSUED_ANY:PMC0:THRESHOLD=0x2:INVERT", BOTH | 0x280010e, 0},
        {"skylake", "UOPS_ISSUED.ANY:PMC0", BOTH | 0x10e, 0},
        {"skylake", "INSTR_RETIRED_ANY:FIXC0", BOTH | 0xc0, 0},
        {"skylake", "IDQ_UOPS_NOT_DELIVERED_CYCLES_0_UOPS_DELIV_CORE", BOTH | 0x400019c, 0},
    };
    require_catalog();
    check_examples(examples, ARRAY_SIZE(examples));
}

TEST(test_resolve_event_explains_events_that_it_cannot_count)
{
    static const char *const rejections[][2] = {
        {"task-clock", "software"},
        {"page-faults:u", "software"},
        {"sched:sched_switch", "software"},
        {"perf::PERF_COUNT_SW_PAGE_FAULTS", "software"},
        {"uncore_imc_0/cas_count_read/", "uncore"},
        {"UNC_M_CAS_COUNT.RD", "uncore"},
        {"l3_lookup_state.l3_miss", "uncore"},
        {"skx_unc_imc0::UNC_M_CAS_COUNT:RD", "uncore"},
        {"CAS_COUNT_RD:MBOX0C0", "uncore"},
        {"cycles:G", "guests"},
        {"stalled-cycles-backend", "Linux defines no"},
        {"L1-icache-loads", "Linux defines no"},
        {"hsw::L2_RQSTS:MISS", "for the PMU hsw"},
        {"armv8_pmuv3_0/event=0x11/", "for the PMU armv8_pmuv3_0"},
        {"cpu/event=0xc4,config1=1/", "does not apply"},
        {"L2_RQSTS:MISS:RFO_HIT", "cannot be combined"},
        {"L2_LINES_IN_ALL:PMC0", "LIKWID's code"},
    };
    require_catalog();
    for (size_t i = 0; i < ARRAY_SIZE(rejections); i++) {
        struct error error;
        if (!event_validate(rejections[i][0], &error))
            fail_msg("%s", error.message);
        assert_mentions(fake_resolve_event(fake_pmu_select("skylake"), rejections[i][0]).reason,
                        rejections[i][1]);
    }
}

TEST(test_event_validate_suggests_no_other_event)
{
    static const char *const texts[] = {"UOPS_ISSUED.ANY:ANY_P", "L3-dcache-loads", "sTLB-loads",
                                        "MEM_LOAD_RETIRED.L7_HIT"};
    for (size_t i = 0; i < ARRAY_SIZE(texts); i++) {
        struct error error;
        assert_false(event_validate(texts[i], &error));
        assert_null(strstr(error.message, "did you mean"));
    }
}

TEST(test_event_list_parse_group_appends_modifiers)
{
    static const char *const errors[][2] = {
        {"{a,b", "lacks a }"},          {"a}", "lacks a {"},
        {"{a,{b}}", "another group"},   {"{ , }", "is empty"},
        {"{a}:c1", "perf's modifiers"}, {"{a}u", "perf's modifiers"},
    };
    const char *list = "{a, cpu/b,name='c,d'/}:uSW,e";
    struct arena arena = {};
    struct listed_group group;
    struct error error;
    const char *text = arena_copy(&arena, list, event_list_get_first_length(list));
    assert_true(event_list_parse_group(&arena, text, &group, &error) && group.is_weak);
    assert_int_equal(group.members.count, 2);
    assert_string_equal(group.members.items[1], "cpu/b,name='c,d'/:u");
    for (size_t i = 0; i < ARRAY_SIZE(errors); i++) {
        assert_false(event_list_parse_group(&arena, errors[i][0], &group, &error));
        assert_mentions(error.message, errors[i][1]);
    }
    arena_free(&arena);
}

TEST(test_event_is_same_spec_keeps_significant_case)
{
    assert_true(event_is_same_spec("CYCLES:U", "cycles:u"));
    assert_false(event_is_same_spec("cycles:H", "cycles:h"));
    assert_false(event_is_same_spec("r01c2:I", "r01c2:i"));
}
