/*
 * The codes that Linux 7.3 programs for perf's cache, stall and sysfs events on each x86 core. A
 * row of cache codes is in the order of enum linux_access, and 0 is an undefined event.
 */
#include "lib/libc.h"
#include "pmu/linux_events.h"
#include "pmu/x86_64/intel.h"

/* The groups of cores to which Linux gives the same codes. Related ones are contiguous. */
enum core_group {
    UNKNOWN_CORE,
    CORE2,
    NEHALEM,
    WESTMERE,
    SANDY_BRIDGE,
    IVY_BRIDGE,
    HASWELL,
    BROADWELL,
    SKYLAKE,
    ICE_LAKE,
    ICE_LAKE_SERVER,
    SAPPHIRE_RAPIDS,
    ALDER_LAKE_P,
    LUNAR_LAKE_P,
    ARROW_LAKE_P,
    DIAMOND_RAPIDS,
    NOVA_LAKE_P,
    BONNELL,
    KNIGHTS,
    SILVERMONT,
    GOLDMONT,
    GOLDMONT_PLUS,
    TREMONT,
    ALDER_LAKE_N,
    ALDER_LAKE_E,
    METEOR_LAKE_E,
    SIERRA_FOREST,
    LUNAR_LAKE_E,
    CLEARWATER_FOREST,
    NOVA_LAKE_E,
    AMD_BEFORE_ZEN,
    ZEN1,
    ZEN2_AND_LATER,
};

/* The set of the core groups from `first` to `last`. */
#define GROUPS(first, last) GENMASK(last, first)

/* The first row for a core and a cache applies. */
static const struct cache_row {
    uint64_t groups;
    enum linux_cache cache;
    uint32_t codes[LINUX_ACCESS_COUNT];
} cache_rows[] = {
    {BIT(CORE2), LINUX_L1D, {0x0f40, 0x0140, 0x0f41, 0x0141, 0x104e}},
    {GROUPS(NEHALEM, WESTMERE), LINUX_L1D, {0x010b, 0x0151, 0x020b, 0x0251, 0x014e, 0x024e}},
    {GROUPS(SANDY_BRIDGE, IVY_BRIDGE), LINUX_L1D, {0xf1d0, 0x0151, 0xf2d0, 0x0851, 0, 0x024e}},
    {GROUPS(HASWELL, ICE_LAKE_SERVER), LINUX_L1D, {0x81d0, 0x0151, 0x82d0}},
    {GROUPS(SAPPHIRE_RAPIDS, NOVA_LAKE_P), LINUX_L1D, {0x81d0, 0xe124, 0x82d0}},
    {BIT(BONNELL), LINUX_L1D, {0x2140, 0, 0x2240}},
    {GROUPS(KNIGHTS, SILVERMONT), LINUX_L1D, {0, 0x0104}},
    {GROUPS(GOLDMONT, NOVA_LAKE_E), LINUX_L1D, {0x81d0, 0, 0x82d0}},
    {BIT(AMD_BEFORE_ZEN), LINUX_L1D, {0x0040, 0x0141, 0, 0, 0x0267, 0x0167}},
    {GROUPS(ZEN1, ZEN2_AND_LATER), LINUX_L1D, {0x0040, 0xc860, 0, 0, 0xff5a}},

    {BIT(CORE2) | GROUPS(ZEN1, ZEN2_AND_LATER), LINUX_L1I, {0x0080, 0x0081}},
    {GROUPS(NEHALEM, WESTMERE) | GROUPS(BONNELL, NOVA_LAKE_E), LINUX_L1I, {0x0380, 0x0280}},
    {GROUPS(SANDY_BRIDGE, BROADWELL), LINUX_L1I, {0, 0x0280}},
    {GROUPS(SKYLAKE, ICE_LAKE_SERVER), LINUX_L1I, {0, 0x0283}},
    {GROUPS(SAPPHIRE_RAPIDS, NOVA_LAKE_P), LINUX_L1I, {0, 0xe424}},
    {BIT(AMD_BEFORE_ZEN), LINUX_L1I, {0x0080, 0x0081, 0, 0, 0x014b}},

    {BIT(CORE2) | BIT(BONNELL), LINUX_LLC, {0x4f29, 0x4129, 0x4f2a, 0x412a}},
    {BIT(AMD_BEFORE_ZEN), LINUX_LLC, {0x037d, 0x037e, 0x017f}},

    {BIT(CORE2), LINUX_DTLB, {0x0f40, 0x0208, 0x0f41, 0x0808}},
    {BIT(NEHALEM), LINUX_DTLB, {0x0f40, 0x0108, 0x0f41, 0x010c}},
    {BIT(WESTMERE), LINUX_DTLB, {0x010b, 0x0108, 0x020b, 0x010c}},
    {BIT(IVY_BRIDGE), LINUX_DTLB, {0x81d0, 0x8108, 0x82d0, 0x0149}},
    {GROUPS(SANDY_BRIDGE, BROADWELL), LINUX_DTLB, {0x81d0, 0x0108, 0x82d0, 0x0149}},
    {GROUPS(SKYLAKE, ICE_LAKE_SERVER) | GROUPS(GOLDMONT_PLUS, NOVA_LAKE_E),
     LINUX_DTLB,
     {0x81d0, 0x0e08, 0x82d0, 0x0e49}},
    {GROUPS(SAPPHIRE_RAPIDS, NOVA_LAKE_P), LINUX_DTLB, {0x81d0, 0x0e12, 0x82d0, 0x0e13}},
    {BIT(BONNELL), LINUX_DTLB, {0x2140, 0x0508, 0x2240, 0x0608}},
    {GROUPS(KNIGHTS, SILVERMONT), LINUX_DTLB, {0, 0x0804}},
    {BIT(GOLDMONT), LINUX_DTLB, {0x81d0, 0, 0x82d0}},
    {BIT(AMD_BEFORE_ZEN), LINUX_DTLB, {0x0040, 0x0746}},
    {GROUPS(ZEN1, ZEN2_AND_LATER), LINUX_DTLB, {0xff45, 0xf045}},

    {BIT(CORE2), LINUX_ITLB, {0x00c0, 0x1282}},
    {BIT(NEHALEM), LINUX_ITLB, {0x01c0, 0x20c8}},
    {BIT(WESTMERE), LINUX_ITLB, {0x01c0, 0x0185}},
    {GROUPS(SANDY_BRIDGE, IVY_BRIDGE), LINUX_ITLB, {0x1085, 0x0185}},
    {GROUPS(HASWELL, BROADWELL), LINUX_ITLB, {0x6085, 0x0185}},
    {BIT(SKYLAKE), LINUX_ITLB, {0x2085, 0x0e85}},
    {GROUPS(ICE_LAKE, ICE_LAKE_SERVER), LINUX_ITLB, {0, 0x0e85}},
    {GROUPS(SAPPHIRE_RAPIDS, NOVA_LAKE_P), LINUX_ITLB, {0, 0x0e11}},
    {BIT(BONNELL), LINUX_ITLB, {0x00c0, 0x0282}},
    {GROUPS(KNIGHTS, SILVERMONT), LINUX_ITLB, {0x00c0, 0x40205}},
    {GROUPS(GOLDMONT, GOLDMONT_PLUS), LINUX_ITLB, {0x00c0, 0x0481}},
    {GROUPS(TREMONT, NOVA_LAKE_E), LINUX_ITLB, {0, 0x0481}},
    {BIT(AMD_BEFORE_ZEN), LINUX_ITLB, {0x0080, 0x0385}},
    {GROUPS(ZEN1, ZEN2_AND_LATER), LINUX_ITLB, {0x0084, 0xff85}},

    {GROUPS(NEHALEM, WESTMERE), LINUX_BRANCH, {0x00c4, 0x03e8}},
    {GROUPS(SAPPHIRE_RAPIDS, NOVA_LAKE_P), LINUX_BRANCH, {0x04c4, 0x04c5}},
    {GROUPS(CORE2, NOVA_LAKE_E), LINUX_BRANCH, {0x00c4, 0x00c5}},
    {GROUPS(AMD_BEFORE_ZEN, ZEN2_AND_LATER), LINUX_BRANCH, {0x00c2, 0x00c3}},

    {BIT(AMD_BEFORE_ZEN), LINUX_NODE, {0xb8e9, 0x98e9}},
};

/* The values for each of two or three request types, with the responses `access` and `miss`. */
#define TWO_REQUESTS(load, store, access, miss)                                                    \
    (load) | (access), (load) | (miss), (store) | (access), (store) | (miss)
#define THREE_REQUESTS(load, store, access, miss)                                                  \
    TWO_REQUESTS(load, store, access, miss), 0x30 | (access), 0x30 | (miss)

/* The events that are an offcore response, with the values of its extra MSR. */
static const struct offcore_row {
    uint64_t groups;
    enum linux_cache cache;
    uint64_t values[LINUX_ACCESS_COUNT];
} offcore_rows[] = {
    {GROUPS(NEHALEM, WESTMERE), LINUX_LLC, {THREE_REQUESTS(1, 0xa, 0xf700, 0xf000)}},
    {GROUPS(NEHALEM, WESTMERE), LINUX_NODE, {THREE_REQUESTS(1, 0xa, 0x7000, 0x2000)}},
    {GROUPS(SANDY_BRIDGE, IVY_BRIDGE),
     LINUX_LLC,
     {THREE_REQUESTS(0x81, 0x102, 0x10000, 0x3fffc00000)}},
    {GROUPS(SANDY_BRIDGE, IVY_BRIDGE),
     LINUX_NODE,
     {THREE_REQUESTS(0x81, 0x102, 0x1fffc00000, 0x1fff800000)}},
    {BIT(HASWELL), LINUX_LLC, {TWO_REQUESTS(1, 2, 0x10000, 0x3fb8400000)}},
    {BIT(HASWELL), LINUX_NODE, {TWO_REQUESTS(1, 2, 0x1f80400000, 0x1fb8000000)}},
    {BIT(BROADWELL), LINUX_LLC, {TWO_REQUESTS(1, 2, 0x10000, 0x1fbc000000)}},
    {BIT(BROADWELL), LINUX_NODE, {TWO_REQUESTS(1, 2, 0x1f84000000, 0x1fb8000000)}},
    {GROUPS(SKYLAKE, ICE_LAKE), LINUX_LLC, {TWO_REQUESTS(1, 2, 0x3fc0010000, 0x3ffc020000)}},
    {GROUPS(SKYLAKE, ICE_LAKE), LINUX_NODE, {TWO_REQUESTS(1, 2, 0x1fc4000000, 0x1ff8000000)}},
    {GROUPS(ICE_LAKE_SERVER, SAPPHIRE_RAPIDS),
     LINUX_LLC,
     {0x10001, 0x3fbfc00001, 0x3f3ffc0002, 0x3f3fc00002}},
    {BIT(ICE_LAKE_SERVER), LINUX_NODE, {TWO_REQUESTS(1, 2, 0x104000000, 0x730000000)}},
    {BIT(SAPPHIRE_RAPIDS), LINUX_NODE, {0x104000001, 0x730000001}},
    {BIT(ALDER_LAKE_P) | GROUPS(METEOR_LAKE_E, SIERRA_FOREST),
     LINUX_LLC,
     {TWO_REQUESTS(1, 2, 0x10000, 0x3fbfc00000)}},
    {BIT(LUNAR_LAKE_P), LINUX_LLC, {TWO_REQUESTS(1, 2, 0x10000, 0x9e7fa000000)}},
    {BIT(ARROW_LAKE_P), LINUX_LLC, {TWO_REQUESTS(1, 2, 0x10000, 0xfe7f8000000)}},
    {BIT(DIAMOND_RAPIDS), LINUX_LLC, {TWO_REQUESTS(1, 2, BIT(62), 0xfffff000000000)}},
    {BIT(NOVA_LAKE_P), LINUX_LLC, {TWO_REQUESTS(1, 2, BIT(62), 0xff03f000000000)}},
    {BIT(KNIGHTS), LINUX_LLC, {0x10001, 0, 0x10002, 0x3f81f80002, 0x10030, 0x3f81f80030}},
    {BIT(SILVERMONT), LINUX_LLC, {0x10001, 0, 0x10002, 0x3680000002, 0x10030, 0x3680000030}},
    {BIT(GOLDMONT), LINUX_LLC, {THREE_REQUESTS(1, 2, 0x10000, 0x3600000000)}},
    {BIT(GOLDMONT_PLUS), LINUX_LLC, {TWO_REQUESTS(1, 2, 0x10000, 0x3600000000)}},
    {BIT(TREMONT), LINUX_LLC, {TWO_REQUESTS(1, 2, 0x10000, 0x3f04000000)}},
    {GROUPS(ALDER_LAKE_N, ALDER_LAKE_E), LINUX_LLC, {TWO_REQUESTS(1, 2, 0x10000, 0x3f84400000)}},
    {BIT(LUNAR_LAKE_E), LINUX_LLC, {TWO_REQUESTS(1, 2, 0x10000, 0x13fbfc00000)}},
    {BIT(CLEARWATER_FOREST), LINUX_LLC, {TWO_REQUESTS(1, 2, 0x10000, 0x33fbfc00000)}},
    {BIT(NOVA_LAKE_E), LINUX_LLC, {TWO_REQUESTS(9, 0xa, BIT(62), 0xff03f000000000)}},
};

/* The first row for a core and a name applies. */
static const struct named_row {
    const char *name;
    uint64_t groups;
    struct linux_code code;
    bool needs_tsx;
} named_rows[] = {
#define ROW(event_name, core_groups, ...)                                                          \
    {                                                                                              \
        event_name, core_groups, .code = {.config = __VA_ARGS__ }                                  \
    }
#define TSX_ROW(event_name, first, last, select)                                                   \
    {event_name, GROUPS(first, last), {.config = select}, true}
    ROW("stalled-cycles-frontend", GROUPS(NEHALEM, IVY_BRIDGE), 0x180010e),
    ROW("stalled-cycles-frontend", BIT(AMD_BEFORE_ZEN), 0x00d0),
    ROW("stalled-cycles-frontend", BIT(ZEN1), 0x0287),
    ROW("stalled-cycles-frontend", BIT(ZEN2_AND_LATER), 0x00a9),
    ROW("stalled-cycles-backend", GROUPS(NEHALEM, WESTMERE), 0x1803fb1),
    ROW("stalled-cycles-backend", BIT(SANDY_BRIDGE), 0x18001b1),
    ROW("stalled-cycles-backend", BIT(AMD_BEFORE_ZEN), 0x00d1),
    ROW("stalled-cycles-backend", BIT(ZEN1), 0x0187),
    ROW("mem-loads", GROUPS(NEHALEM, WESTMERE), 0x100b, .config1 = 3),
    ROW("mem-loads", GROUPS(SANDY_BRIDGE, NOVA_LAKE_P), 0x01cd, .config1 = 3),
    ROW("mem-loads", GROUPS(ALDER_LAKE_N, NOVA_LAKE_E), 0x05d0, .config1 = 3),
    ROW("mem-loads-aux", GROUPS(SAPPHIRE_RAPIDS, ALDER_LAKE_P), 0x8203),
    ROW("mem-stores", GROUPS(HASWELL, ICE_LAKE_SERVER), 0x82d0),
    ROW("mem-stores", GROUPS(SANDY_BRIDGE, NOVA_LAKE_P), 0x02cd),
    ROW("mem-stores", GROUPS(ALDER_LAKE_N, NOVA_LAKE_E), 0x06d0),
    ROW("topdown-slots-issued", GROUPS(SANDY_BRIDGE, SKYLAKE), 0x010e),
    ROW("topdown-slots-issued", BIT(SILVERMONT), 0x10c2),
    ROW("topdown-slots-issued", GROUPS(GOLDMONT, GOLDMONT_PLUS), 0x000e),
    ROW("topdown-slots-retired", GROUPS(SANDY_BRIDGE, SKYLAKE), 0x02c2),
    ROW("topdown-slots-retired", BIT(SILVERMONT), 0x10c2),
    ROW("topdown-slots-retired", GROUPS(GOLDMONT, GOLDMONT_PLUS), 0x00c2),
    ROW("topdown-fetch-bubbles", GROUPS(SANDY_BRIDGE, SKYLAKE), 0x019c),
    ROW("topdown-fetch-bubbles", GROUPS(GOLDMONT, GOLDMONT_PLUS), 0x009c),
    ROW("topdown-retiring", GROUPS(TREMONT, METEOR_LAKE_E), 0x00c2),
    ROW("topdown-retiring", BIT(SIERRA_FOREST), 0x0072),
    ROW("topdown-retiring", GROUPS(LUNAR_LAKE_E, NOVA_LAKE_E), 0x02c2),
    ROW("topdown-bad-spec", GROUPS(TREMONT, ALDER_LAKE_N), 0x0673),
    ROW("topdown-bad-spec", GROUPS(ALDER_LAKE_E, NOVA_LAKE_E), 0x0073),
    ROW("topdown-fe-bound", GROUPS(TREMONT, SIERRA_FOREST), 0x0071),
    ROW("topdown-fe-bound", GROUPS(LUNAR_LAKE_E, NOVA_LAKE_E), 0x019c),
    ROW("topdown-be-bound", GROUPS(TREMONT, SIERRA_FOREST), 0x0074),
    ROW("topdown-be-bound", GROUPS(LUNAR_LAKE_E, NOVA_LAKE_E), 0x02a4),
    TSX_ROW("tx-start", HASWELL, DIAMOND_RAPIDS, 0x01c9),
    TSX_ROW("tx-commit", HASWELL, DIAMOND_RAPIDS, 0x02c9),
    TSX_ROW("tx-abort", HASWELL, DIAMOND_RAPIDS, 0x04c9),
    TSX_ROW("tx-conflict", HASWELL, DIAMOND_RAPIDS, 0x0154),
    TSX_ROW("tx-capacity", HASWELL, SKYLAKE, 0x0254),
    TSX_ROW("tx-capacity-read", ICE_LAKE, DIAMOND_RAPIDS, 0x8054),
    TSX_ROW("tx-capacity-write", ICE_LAKE, DIAMOND_RAPIDS, 0x0254),
    TSX_ROW("el-start", HASWELL, ICE_LAKE_SERVER, 0x01c8),
    TSX_ROW("el-commit", HASWELL, ICE_LAKE_SERVER, 0x02c8),
    TSX_ROW("el-abort", HASWELL, ICE_LAKE_SERVER, 0x04c8),
    TSX_ROW("el-conflict", HASWELL, ICE_LAKE_SERVER, 0x0154),
    TSX_ROW("el-capacity", HASWELL, SKYLAKE, 0x0254),
    TSX_ROW("el-capacity-read", ICE_LAKE, ICE_LAKE_SERVER, 0x8054),
    TSX_ROW("el-capacity-write", ICE_LAKE, ICE_LAKE_SERVER, 0x0254),
    TSX_ROW("cycles-t", HASWELL, DIAMOND_RAPIDS, 0x003c | EVTSEL_IN_TX),
    TSX_ROW("cycles-ct", HASWELL, DIAMOND_RAPIDS, 0x003c | EVTSEL_TSX),
};

static enum core_group get_family_6_group(const struct pmu *pmu)
{
    static const struct {
        uint8_t models[8];
        enum core_group group, efficiency_group; /* the second is for a hybrid's E-cores */
    } rows[] = {
        {{0x0f, 0x16, 0x17, 0x1d}, .group = CORE2},
        {{0x1a, 0x1e, 0x1f, 0x2e}, .group = NEHALEM},
        {{0x25, 0x2c, 0x2f}, .group = WESTMERE},
        {{0x2a, 0x2d}, .group = SANDY_BRIDGE},
        {{0x3a, 0x3e}, .group = IVY_BRIDGE},
        {{0x3c, 0x3f, 0x45, 0x46}, .group = HASWELL},
        {{0x3d, 0x47, 0x4f, 0x56}, .group = BROADWELL},
        {{0x4e, 0x5e, 0x55, 0x8e, 0x9e, 0xa5, 0xa6}, .group = SKYLAKE},
        {{0x7d, 0x7e, 0x8c, 0x8d, 0xa7}, .group = ICE_LAKE},
        {{0x6a, 0x6c}, .group = ICE_LAKE_SERVER},
        {{0x8f, 0xcf, 0xad, 0xae}, .group = SAPPHIRE_RAPIDS},
        {{0x97, 0x9a, 0xb7, 0xba, 0xbf}, ALDER_LAKE_P, ALDER_LAKE_E},
        {{0xaa, 0xac, 0xb5}, ALDER_LAKE_P, METEOR_LAKE_E},
        {{0xbd, 0xcc, 0xd5, 0xe5}, LUNAR_LAKE_P, LUNAR_LAKE_E},
        {{0xc5, 0xc6}, ARROW_LAKE_P, LUNAR_LAKE_E},
        {{0x1c, 0x26, 0x27, 0x35, 0x36}, .group = BONNELL},
        {{0x57, 0x85}, .group = KNIGHTS},
        {{0x37, 0x4a, 0x4c, 0x4d, 0x5a, 0x75}, .group = SILVERMONT},
        {{0x5c, 0x5f}, .group = GOLDMONT},
        {{0x7a}, .group = GOLDMONT_PLUS},
        {{0x86, 0x96, 0x9c}, .group = TREMONT},
        {{0xbe}, .group = ALDER_LAKE_N},
        {{0xaf, 0xb6}, .group = SIERRA_FOREST},
        {{0xdd}, .group = CLEARWATER_FOREST},
    };
    if (pmu_is_low_power_core(pmu))
        return METEOR_LAKE_E;
    for (size_t i = 0; i < ARRAY_SIZE(rows); i++)
        if (intel_is_model_in(&pmu->cpu, rows[i].models))
            return pmu->key.type == CORE_EFFICIENCY && rows[i].efficiency_group
                       ? rows[i].efficiency_group
                       : rows[i].group;
    return UNKNOWN_CORE;
}

static enum core_group get_core_group(const struct pmu *pmu)
{
    if (pmu->driver == &amd_driver)
        return AMD_BEFORE_ZEN + MIN(amd_get_zen_generation(&pmu->cpu), 2);
    if (pmu->cpu.vendor != VENDOR_INTEL)
        return UNKNOWN_CORE;
    if (pmu->cpu.family == 18 && (pmu->cpu.model == 1 || pmu->cpu.model == 3))
        return pmu->key.type == CORE_EFFICIENCY ? NOVA_LAKE_E : NOVA_LAKE_P;
    if (pmu->cpu.family == 19 && pmu->cpu.model == 1)
        return DIAMOND_RAPIDS;
    return get_family_6_group(pmu);
}

static struct linux_code get_cache_code(uint64_t group, const struct linux_event *event)
{
    for (const struct cache_row *row = cache_rows; row < cache_rows + ARRAY_SIZE(cache_rows); row++)
        if ((row->groups & group) && row->cache == event->cache)
            return (struct linux_code){.config = row->codes[event->access]};
    uint64_t offcore_code = group & GROUPS(SAPPHIRE_RAPIDS, NOVA_LAKE_P) ? 0x012a : 0x01b7;
    for (size_t i = 0; i < ARRAY_SIZE(offcore_rows); i++) {
        const struct offcore_row *row = &offcore_rows[i];
        if ((row->groups & group) && row->cache == event->cache && row->values[event->access])
            return (struct linux_code){offcore_code, row->values[event->access]};
    }
    return (struct linux_code){};
}

struct linux_code linux_event_get_code(const struct pmu *pmu, const struct linux_event *event)
{
    uint64_t group = BIT(get_core_group(pmu));
    if (!event->name)
        return get_cache_code(group, event);
    for (const struct named_row *row = named_rows; row < named_rows + ARRAY_SIZE(named_rows); row++)
        if ((row->groups & group) && strcmp(row->name, event->name) == 0 &&
            (!row->needs_tsx || (pmu->select_fields & EVTSEL_IN_TX)))
            return row->code;
    return (struct linux_code){};
}
