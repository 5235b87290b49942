/* Compares our encodings with libpfm4's, whose tables are independent of the vendors' JSON. */
#include <perfmon/pfmlib.h>

#include "pmu/libpfm_tables.h"
#include "pmu/x86_64/perfmon.h"
#include "tests/unit/support/fake_pmu.h"
#include "tests/unit/support/unit.h"

struct encoding {
    uint64_t select, extra;
};

/* Every difference, by cause. In each, Intel's own files agree with us. */
static const struct difference {
    const char *name;
    struct encoding ours, theirs;
} differences[] = {
    /*
     * A fixed counter's event. We use the equivalent programmable event, and libpfm4 a
     * pseudo-encoding or a different equivalent.
     */
    {"CPU_CLK_UNHALTED.CORE", {0x3c, 0}, {0x200, 0}},
    {"CPU_CLK_UNHALTED.THREAD", {0x3c, 0}, {0x200, 0}},
    {"INST_RETIRED.ANY", {0xc0, 0}, {0x100, 0}},
    {"INST_RETIRED.ANY", {0xc0, 0}, {0x1c0, 0}},
    {"INST_RETIRED.PREC_DIST", {0xc0, 0}, {0x100, 0}},
    {"TOPDOWN.SLOTS", {0x1a4, 0}, {0x400, 0}},

    /*
     * Two codes for one count: one side has the architectural code, and the other the model's own.
     */
    {"BR_INST_RETIRED.ALL_BRANCHES", {0x4c4, 0}, {0xc4, 0}},
    {"BR_INST_RETIRED.ALL_BRANCHES", {0xc4, 0}, {0x4c4, 0}},
    {"BR_INST_RETIRED.MISPRED", {0xc5, 0}, {0xac4, 0}},
    {"BR_MISP_RETIRED.ALL_BRANCHES", {0x4c5, 0}, {0xc5, 0}},
    {"BR_MISP_RETIRED.ALL_BRANCHES", {0xc5, 0}, {0x4c5, 0}},
    {"INST_RETIRED.ANY_P", {0x1c0, 0}, {0xc0, 0}},

    /* libpfm4 has one event number for a family of names, and these belong under another. */
    {"CPU_CLK_UNHALTED.CORE_P", {0x3c, 0}, {0x0, 0}},
    {"CPU_CLK_UNHALTED.REF", {0x13c, 0}, {0x100, 0}},
    {"MACRO_INSTS.FUSIONS_DECODED", {0x1a6, 0}, {0x1d0, 0}},
    {"MEM_LOAD_MISC_RETIRED.UC", {0x4d4, 0}, {0x4c4, 0}},
    {"TOPDOWN.BACKEND_BOUND_SLOTS", {0x2a4, 0}, {0x200, 0}},
    {"TOPDOWN.BAD_SPEC_SLOTS", {0x4a4, 0}, {0x400, 0}},
    {"TOPDOWN.BR_MISPREDICT_SLOTS", {0x8a4, 0}, {0x800, 0}},
    {"TOPDOWN.MEMORY_BOUND_SLOTS", {0x10a4, 0}, {0x1000, 0}},

    /*
     * libpfm4 puts the front-end register's value in the unit mask, or takes event 0xb7 for
     * offcore.
     */
    {"EXE.AMX_BUSY", {0x2b7, 0}, {0x2b7, 2}},
    {"INT_MISC.UNKNOWN_BRANCH_CYCLES", {0x40ad, 7}, {0x7ad, 0}},
    {"UOPS_RETIRED.MS", {0x4c2, 8}, {0x8c2, 0}},

    /*
     * libpfm4 builds Bonnell's unit masks from groups, and fills those not named with its
     * defaults.
     */
    {"BUS_LOCK_CLOCKS.ALL_AGENTS", {0xe063, 0}, {0x6063, 0}},
    {"BUS_REQUEST_OUTSTANDING.ALL_AGENTS", {0xe060, 0}, {0x6060, 0}},
    {"BUS_TRANS_ANY.SELF", {0x4070, 0}, {0x7070, 0}},
    {"BUS_TRANS_BRD.ALL_AGENTS", {0xe065, 0}, {0x6065, 0}},
    {"BUS_TRANS_BURST.SELF", {0x406e, 0}, {0x706e, 0}},
    {"BUS_TRANS_DEF.SELF", {0x406d, 0}, {0x706d, 0}},
    {"BUS_TRANS_IFETCH.ALL_AGENTS", {0xe068, 0}, {0x6068, 0}},
    {"BUS_TRANS_INVAL.SELF", {0x4069, 0}, {0x7069, 0}},
    {"BUS_TRANS_IO.SELF", {0x406c, 0}, {0x706c, 0}},
    {"BUS_TRANS_MEM.SELF", {0x406f, 0}, {0x706f, 0}},
    {"BUS_TRANS_P.ALL_AGENTS", {0xe06b, 0}, {0x606b, 0}},
    {"BUS_TRANS_PWR.SELF", {0x406a, 0}, {0x706a, 0}},
    {"BUS_TRANS_RFO.SELF", {0x4066, 0}, {0x7066, 0}},
    {"BUS_TRANS_WB.SELF", {0x4067, 0}, {0x7067, 0}},
    {"SNOOP_STALL_DRV.SELF", {0x407e, 0}, {0x707e, 0}},

    /* libpfm4 uses one table for two models that differ here. */
    {"MEM_LOAD_UOPS_LLC_MISS_RETIRED.LOCAL_DRAM", {0x3d3, 0}, {0x1d3, 0}},
    {"MEM_UNCORE_RETIRED.REMOTE_DRAM", {0x200f, 0}, {0x100f, 0}},
    {"UOPS_EXECUTED.CORE_STALL_COUNT", {0x1843fb1, 0}, {0x1a43fb1, 0}},
    {"UOPS_EXECUTED.CORE_STALL_COUNT_NO_PORT5", {0x1841fb1, 0}, {0x1a41fb1, 0}},

    /*
     * libpfm4 has another threshold, edge or inversion than Intel's files. For TOTAL_CYCLES, Intel
     * raised it from 10 to 16.
     */
    {"ARITH.IDIV_ACTIVE", {0x10008b0, 0}, {0x8b0, 0}},
    {"ARITH.INT_DIVIDER_ACTIVE", {0x10008b0, 0}, {0x8b0, 0}},
    {"PAGE_WALKS.D_SIDE_WALKS", {0x40105, 0}, {0x1040105, 0}},
    {"PAGE_WALKS.I_SIDE_WALKS", {0x40205, 0}, {0x1040205, 0}},
    {"PAGE_WALKS.WALKS", {0x40305, 0}, {0x1040305, 0}},
    {"UOPS_RETIRED.STALLED_CYCLES", {0x10c2, 0}, {0x18010c2, 0}},
    {"UOPS_RETIRED.STALLS", {0x10c2, 0}, {0x18410c2, 0}},
    {"UOPS_RETIRED.TOTAL_CYCLES", {0x108001c2, 0}, {0xa8001c2, 0}},
    {"UOPS_RETIRED.TOTAL_CYCLES", {0x108002c2, 0}, {0xa8001c2, 0}},

    /* libpfm4 has another unit mask than Intel's files. */
    {"BOGUS_BR", {0x1e4, 0}, {0xe4, 0}},
    {"CYCLES_DIV_BUSY", {0x114, 0}, {0x14, 0}},
    {"HW_INT_RCV", {0xc8, 0}, {0x1c8, 0}},
    {"L1D_CACHE.LD", {0xa140, 0}, {0x2140, 0}},
    {"L1D_CACHE.ST", {0xa240, 0}, {0x2240, 0}},
    {"L2_RQSTS.CODE_RD_HIT", {0xc424, 0}, {0x4424, 0}},
    {"L2_RQSTS.DEMAND_DATA_RD_HIT", {0xc124, 0}, {0x4124, 0}},
    {"L2_RQSTS.L2_PF_HIT", {0xd024, 0}, {0xd824, 0}},
    {"L2_RQSTS.L2_PF_MISS", {0x3024, 0}, {0x3824, 0}},
    {"L2_RQSTS.RFO_HIT", {0xc224, 0}, {0x4224, 0}},
    {"MEM_TRANS_RETIRED.STORE_SAMPLE", {0x2cd, 0}, {0x3cd, 0}},
    {"MOVE_ELIMINATION.INT_ELIMINATED", {0x158, 0}, {0x458, 0}},
    {"MOVE_ELIMINATION.INT_NOT_ELIMINATED", {0x458, 0}, {0x158, 0}},
    {"PREFETCH.PREFETCHNTA", {0x8807, 0}, {0x807, 0}},
    {"PREFETCH.PREFETCHT0", {0x8107, 0}, {0x107, 0}},
    {"PREFETCH.SW_L2", {0x8607, 0}, {0x607, 0}},
    {"UOPS_RETIRED.STALL_CYCLES", {0x18002c2, 0}, {0x18001c2, 0}},

    /* Intel's files had this value in Linux 6.1, and have changed it since. */
    {"L2_RQSTS.L2_PF_HIT", {0x5024, 0}, {0xd824, 0}},
};

/* Our set, and libpfm4's table for the same CPU. */
static const char *const intel_tables[][2] = {
    {"bonnell", "atom"},      {"nehalemep", "nhm"},        {"nehalemex", "nhm_ex"},
    {"westmereep-sp", "wsm"}, {"westmereep-dp", "wsm_dp"}, {"westmereex", "wsm_dp"},
    {"sandybridge", "snb"},   {"jaketown", "snb_ep"},      {"ivybridge", "ivb"},
    {"ivytown", "ivb_ep"},    {"haswell", "hsw"},          {"haswellx", "hsw_ep"},
    {"broadwell", "bdw"},     {"broadwellde", "bdw"},      {"broadwellx", "bdw_ep"},
    {"skylake", "skl"},       {"skylakex", "skx"},         {"cascadelakex", "clx"},
    {"icelake", "icl"},       {"tigerlake", "icl"},        {"rocketlake", "icl"},
    {"icelakex", "icx"},      {"sapphirerapids", "spr"},   {"silvermont", "slm"},
    {"goldmont", "glm"},      {"knightslanding", "knl"},   {"snowridgex", "tmt"},
    {"elkhartlake", "tmt"},
};

static const char *const amd_tables[][2] = {
    {"zen1", "amd64_fam17h_zen1"},
    {"zen2", "amd64_fam17h_zen2"},
    {"zen3", "amd64_fam19h_zen3"},
    {"zen4", "amd64_fam19h_zen4"},
};

static struct {
    size_t compared, explained, unexplained;
} totals;

static bool encode_with_libpfm(const char *table, const char *name, struct encoding *encoding)
{
    char string[256];
    uint64_t codes[4] = {};
    pfm_pmu_encode_arg_t argument = {.codes = codes, .count = 4, .size = sizeof(argument)};
    snprintf(string, sizeof(string), "%s::%s", table, name);
    if (pfm_get_os_event_encoding(string, PFM_PLM0 | PFM_PLM3, PFM_OS_NONE, &argument) !=
        PFM_SUCCESS)
        return false;
    *encoding = (struct encoding){codes[0] & ~(EVTSEL_INT | EVTSEL_EN | EVTSEL_RINGS), codes[1]};
    return true;
}

static bool is_same_encoding(struct encoding a, struct encoding b)
{
    return a.select == b.select && a.extra == b.extra;
}

static struct encoding get_encoding(const struct event *event, unsigned index)
{
    return (struct encoding){event->encodings[index].select & ~EVTSEL_RINGS, event->extra_value};
}

static bool is_known_difference(const char *name, struct encoding ours, struct encoding theirs)
{
    for (const struct difference *difference = differences;
         difference < differences + ARRAY_SIZE(differences); difference++)
        if (strcmp(difference->name, name) == 0 && is_same_encoding(difference->ours, ours) &&
            is_same_encoding(difference->theirs, theirs))
            return true;
    /* On Nehalem and Westmere, libpfm4's ANY_DATA takes in the two kinds of RFO as well. */
    ours.extra |= 0x22;
    return strstr(name, "OFFCORE_RESPONSE_0.ANY_DATA.") && is_same_encoding(ours, theirs);
}

static void compare_event(const struct pmu *pmu, const char *text, const char *table,
                          const char *name)
{
    struct event event = fake_resolve_event(pmu, text);
    struct encoding theirs;
    if (event.reason[0] || !encode_with_libpfm(table, name, &theirs))
        return;
    totals.compared++;
    for (unsigned index = 0; index < event.encoding_count; index++)
        if (is_same_encoding(get_encoding(&event, index), theirs))
            return;
    struct encoding ours = get_encoding(&event, 0);
    if (is_known_difference(name, ours, theirs)) {
        totals.explained++;
        return;
    }
    print_error("%s: {\"%s\", {0x%lx, %lu}, {0x%lx, %lu}}\n", table, name, ours.select, ours.extra,
                theirs.select, theirs.extra);
    totals.unexplained++;
}

static void compare_names(const struct pmu *pmu, const char *table)
{
    struct catalog_event entry;
    for (size_t i = 0; pmu && catalog_get_event(&pmu->events, i, &entry); i++)
        compare_event(pmu, entry.name, table, entry.name);
}

static void assert_totals(size_t min_compared)
{
    print_message("# %zu compared, %zu known differences\n", totals.compared, totals.explained);
    assert_int_equal(totals.unexplained, 0);
    assert_true(totals.compared >= min_compared);
}

TEST(test_resolve_event_matches_libpfm_for_intel_names)
{
    if (!fake_pmu_select_for_set("haswell"))
        skip();
    for (size_t i = 0; i < ARRAY_SIZE(intel_tables); i++)
        compare_names(fake_pmu_select_for_set(intel_tables[i][0]), intel_tables[i][1]);
    assert_totals(5000);
}

/* libpfm4 has different names for most of AMD's events. */
TEST(test_resolve_event_matches_libpfm_for_amd_names)
{
    static const char *const names[][2] = {
        {"ex_ret_instr", "RETIRED_INSTRUCTIONS"},
        {"ex_ret_brn", "RETIRED_BRANCH_INSTRUCTIONS"},
        {"ex_ret_brn_misp", "RETIRED_BRANCH_INSTRUCTIONS_MISPREDICTED"},
        {"ex_ret_near_ret", "RETIRED_NEAR_RETURNS"},
        {"ex_ret_cond", "RETIRED_CONDITIONAL_BRANCH_INSTRUCTIONS"},
        {"ex_ret_fused_instr", "RETIRED_FUSED_INSTRUCTIONS"},
        {"ex_div_count", "DIV_OP_COUNT"},
        {"ls_not_halted_cyc", "CYCLES_NOT_IN_HALT"},
        {"ls_dispatch.store_dispatch", "LS_DISPATCH:STORE_DISPATCH"},
        {"fp_ret_sse_avx_ops.div_flops", "RETIRED_SSE_AVX_FLOPS:DIV_FLOPS"},
        {"op_cache_hit_miss.op_cache_miss", "OP_CACHE_HIT_MISS:OC_MISS"},
        {"ic_tag_hit_miss.instruction_cache_miss", "IC_TAG_HIT_MISS:IC_MISS"},
    };
    if (!fake_pmu_select_for_set("zen2"))
        skip();
    for (size_t i = 0; i < ARRAY_SIZE(amd_tables); i++) {
        const struct pmu *pmu = fake_pmu_select_for_set(amd_tables[i][0]);
        compare_names(pmu, amd_tables[i][1]);
        for (size_t n = 0; pmu && n < ARRAY_SIZE(names); n++)
            compare_event(pmu, names[n][0], amd_tables[i][1], names[n][1]);
    }
    assert_totals(35);
}

/* Compares each unit mask of libpfm4's event `index`, written as a raw code. */
static void compare_codes(const struct pmu *pmu, const char *table, int index)
{
    pfm_event_info_t info = {.size = sizeof(info)};
    char text[64];
    char name[200];
    assert_int_equal(pfm_get_event_info(index, PFM_OS_NONE, &info), PFM_SUCCESS);
    for (int i = 0; i < info.nattrs; i++) {
        pfm_event_attr_info_t mask = {.size = sizeof(mask)};
        assert_int_equal(pfm_get_event_attr_info(index, i, PFM_OS_NONE, &mask), PFM_SUCCESS);
        snprintf(text, sizeof(text), "cpu/event=0x%lx,umask=0x%lx,cmask=3,edge/", info.code,
                 mask.code);
        snprintf(name, sizeof(name), "%s:%s:c=3:e", info.name, mask.name);
        if (mask.type == PFM_ATTR_UMASK)
            compare_event(pmu, text, table, name);
    }
}

TEST(test_resolve_event_matches_libpfm_for_amd_codes)
{
    const struct pmu *pmu = fake_pmu_select("zen4");
    for (pfm_pmu_t id = PFM_PMU_NONE; id < PFM_PMU_MAX; id++) {
        pfm_pmu_info_t info = {.size = sizeof(info)};
        if (pfm_get_pmu_info(id, &info) != PFM_SUCCESS || !strstr(info.name, "_zen") ||
            info.type != PFM_PMU_TYPE_CORE)
            continue;
        for (int index = info.first_event; index != -1; index = pfm_get_event_next(index))
            compare_codes(pmu, info.name, index);
    }
    assert_totals(400);
}

static struct {
    size_t agreeing, refused, differing;
} spellings;

/* Linux and libpfm4 name a fixed counter as event 0. We use its programmable equivalent. */
static uint64_t replace_fixed_code(uint64_t select)
{
    static const uint64_t equivalents[][2] = {{0x100, 0xc0}, {0x200, 0x3c}, {0x400, 0x1a4}};
    for (size_t i = 0; i < ARRAY_SIZE(equivalents); i++)
        if ((select & EVTSEL_CODE) == equivalents[i][0])
            return (select & ~EVTSEL_CODE) | equivalents[i][1];
    return select;
}

/* Compares `table`::`name`, if libpfm4 accepts it. */
static void compare_spelling(const struct pmu *pmu, const char *table, const char *name)
{
    char text[400];
    struct encoding theirs;
    if (!encode_with_libpfm(table, name, &theirs))
        return;
    snprintf(text, sizeof(text), "%s::%s", table, name);
    struct event event = fake_resolve_event(pmu, text);
    if (event.reason[0]) {
        spellings.refused++;
        return;
    }
    theirs.select =
        pmu->driver == &intel_driver ? replace_fixed_code(theirs.select) : theirs.select;
    for (unsigned index = 0; index < event.encoding_count; index++) {
        if (is_same_encoding(get_encoding(&event, index), theirs)) {
            spellings.agreeing++;
            return;
        }
    }
    print_error("%s: 0x%lx and 0x%lx, but libpfm4 has 0x%lx and 0x%lx\n", text,
                get_encoding(&event, 0).select, event.extra_value, theirs.select, theirs.extra);
    spellings.differing++;
}

/* Compares event `index` alone, with each unit mask, and with random further ones and modifiers. */
static void compare_spellings(const struct pmu *pmu, const char *table, int index, uint64_t *seed)
{
    static const char *const modifiers[] = {":u", ":c=2:i", ":c=1:e:k", ":e=0:i=0:u=1:k=1"};
    pfm_event_info_t info = {.size = sizeof(info)};
    const char *masks[2048];
    size_t mask_count = 0;
    char name[300];
    assert_int_equal(pfm_get_event_info(index, PFM_OS_NONE, &info), PFM_SUCCESS);
    for (int i = 0; i < info.nattrs && mask_count < ARRAY_SIZE(masks); i++) {
        pfm_event_attr_info_t mask = {.size = sizeof(mask)};
        assert_int_equal(pfm_get_event_attr_info(index, i, PFM_OS_NONE, &mask), PFM_SUCCESS);
        if (mask.type == PFM_ATTR_UMASK)
            masks[mask_count++] = mask.name;
    }
    compare_spelling(pmu, table, info.name);
    for (size_t i = 0; i < mask_count; i++) {
        int length = snprintf(name, sizeof(name), "%s:%s", info.name, masks[i]);
        compare_spelling(pmu, table, name);
        const char *second = masks[random_next(seed) % mask_count];
        const char *third = masks[random_next(seed) % mask_count];
        uint64_t form = random_next(seed) % 3;
        if (form == 0 || second == masks[i])
            snprintf(name + length, sizeof(name) - (size_t)length, "%s",
                     modifiers[random_next(seed) % ARRAY_SIZE(modifiers)]);
        else
            snprintf(name + length, sizeof(name) - (size_t)length, form == 1 ? ":%s" : ":%s:%s",
                     second, third);
        compare_spelling(pmu, table, name);
    }
}

TEST(test_resolve_event_matches_libpfm_for_its_own_spellings)
{
    /* `make soak` compares every event. */
    uint64_t seed = 1, stride = getenv("ALL_LIBPFM_EVENTS") ? 1 : 8;
    if (!fake_pmu_select_for_set("haswell"))
        skip();
    for (unsigned id = 0; id < 4 * PFM_PMU_MAX; id++) {
        pfm_pmu_info_t info = {.size = sizeof(info)};
        if (pfm_get_pmu_info(id, &info) != PFM_SUCCESS || !libpfm_find_table(info.name))
            continue;
        struct pmu *pmu = fake_pmu_select_for_set(libpfm_find_table(info.name)->sets[0]);
        if (pmu && pmu->driver == &intel_driver)
            pmu->select_fields |= EVTSEL_ANY;
        for (int index = info.first_event; pmu && index != -1; index = pfm_get_event_next(index))
            if (random_next(&seed) % stride == 0)
                compare_spellings(pmu, info.name, index, &seed);
    }
    print_message("# %zu agree, %zu are refused, %zu differ\n", spellings.agreeing,
                  spellings.refused, spellings.differing);
    assert_int_equal(spellings.differing, 0);
    assert_true(spellings.agreeing > 8000 / stride && spellings.refused < spellings.agreeing / 20);
}

static int set_up(void **)
{
    memset(&totals, 0, sizeof(totals));
    setenv("LIBPFM_ENCODE_INACTIVE", "1", 1);
    return pfm_initialize();
}

FIXTURES(.set_up = set_up)
