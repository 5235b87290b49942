/* Identifies AMD's core PMU (legacy, core extension or PerfMonV2), and encodes its events. */
#include "pmu/x86_64/perfmon.h"

#define LEAF_80000001_ECX_PERF_CTR_EXT_CORE BIT(23)
#define LEAF_80000022_EAX_PERFMON_V2 BIT(0)
#define LEAF_80000022_EBX_NUM_PERF_CTR_CORE GENMASK(3, 0)

#define EVEN_COUNTERS 0x55555555

unsigned amd_get_zen_generation(const struct cpu_info *cpu)
{
    unsigned model_group = cpu->model >> 4;
    if (cpu->family < 0x17)
        return 0;
    if (cpu->family < 0x19)
        return cpu->family == 0x17 && model_group >= 3 ? 2 : 1;
    if (cpu->family == 0x19)
        return model_group == 0 || (model_group >= 2 && model_group <= 5) ? 3 : 4;
    return 5;
}

/* CPUID does not report the four legacy counters, so pmu_acquire() tests that they exist. */
bool amd_identify(struct pmu *pmu)
{
    struct cpuid v2 = cpuid_get_leaf(0x80000022, 0);
    uint64_t count = 4;
    pmu->version = 1;
    pmu->width = 48;
    pmu->select_fields = EVTSEL_AMD_EVENT_HIGH;
    if (cpuid_get_leaf(0x80000001, 0).ecx & LEAF_80000001_ECX_PERF_CTR_EXT_CORE) {
        pmu->traits |= TRAIT_CORE_EXTENSION;
        count = 6;
    }
    if (v2.eax & LEAF_80000022_EAX_PERFMON_V2) {
        pmu->traits |= TRAIT_CORE_EXTENSION;
        pmu->version = 2;
        count = FIELD_GET(LEAF_80000022_EBX_NUM_PERF_CTR_CORE, v2.ebx);
    }
    pmu->present = pmu->usable = BIT(count) - 1;
    return count;
}

static bool get_portable(const struct pmu *pmu, enum portable_event portable,
                         struct catalog_event *entry)
{
    static const struct {
        enum portable_event portable;
        unsigned first_zen;
        uint16_t code, umask;
    } codes[] = {
        {PORTABLE_CYCLES, 0, 0x076, 0},
        {PORTABLE_INSTRUCTIONS, 0, 0x0c0, 0},
        {PORTABLE_BRANCHES, 0, 0x0c2, 0},
        {PORTABLE_BRANCH_MISSES, 0, 0x0c3, 0},
        {PORTABLE_REF_CYCLES, 4, 0x120, 0x01},
        {PORTABLE_CACHE_REFERENCES, 1, 0x060, 0xff},
        {PORTABLE_CACHE_REFERENCES, 0, 0x07d, 0x07},
        {PORTABLE_CACHE_MISSES, 1, 0x064, 0x09},
        {PORTABLE_CACHE_MISSES, 0, 0x07e, 0x07},
    };
    unsigned zen = amd_get_zen_generation(&pmu->cpu);
    for (size_t i = 0; i < ARRAY_SIZE(codes); i++) {
        if (codes[i].portable == portable && zen >= codes[i].first_zen) {
            entry->fields.code = codes[i].code;
            entry->fields.umask = codes[i].umask;
            return true;
        }
    }
    return false;
}

/* Bulldozer and its successors wire each unit's events to only some of the six counters. */
static uint64_t get_family_15h_counters(unsigned code, unsigned umask)
{
    enum { LOW = 0x07, HIGH = 0x38, ALL = 0x3f, ONLY_0 = 0x01, ONLY_3 = 0x08 };
    /* Indexed by bits 7:4 of the event number. Rows 0xe and 0xf are northbridge events. */
    static const uint8_t units[16] = {HIGH, HIGH, ALL, ALL, ALL, ALL, LOW,
                                      LOW,  LOW,  LOW, 0,   0,   ALL, LOW};
    static const struct {
        uint16_t first, last;
        uint8_t counters;
    } exceptions[] = {
        {0x003, 0x003, ONLY_3}, {0x00b, 0x00b, ONLY_3}, {0x00d, 0x00d, ONLY_3},
        {0x023, 0x023, LOW},    {0x02d, 0x02d, ONLY_3}, {0x02e, 0x02e, ONLY_0 | ONLY_3},
        {0x043, 0x043, LOW},    {0x045, 0x046, LOW},    {0x054, 0x055, LOW},
        {0x08f, 0x08f, ONLY_0}, {0x0db, 0x0df, ALL},    {0x187, 0x188, ONLY_0},
        {0x1c0, 0x1c0, HIGH},   {0x1d6, 0x1d6, ALL},    {0x1d8, 0x1d8, ALL},
    };
    bool is_multi_bit = umask & (umask - 1);
    if ((code == 0x000 && (umask & 0x0f) && (umask & 0xf0)) || (code == 0x004 && is_multi_bit))
        return ONLY_3;
    if (code == 0x031)
        return is_multi_bit ? 0 : LOW;
    for (size_t i = 0; i < ARRAY_SIZE(exceptions); i++)
        if (code >= exceptions[i].first && code <= exceptions[i].last)
            return exceptions[i].counters;
    return units[code >> 4 & 0xf];
}

static bool encode_event(const struct pmu *pmu, const struct event_spec *spec,
                         const struct catalog_event *entry, struct event *event)
{
    if (spec->given_terms & EXTRA_TERMS)
        return event_reject(event, "only Intel's events have an extra MSR");
    if (!event_select_build(pmu, spec, entry, event))
        return false;
    uint64_t select = event->encodings[0].select;
    unsigned code =
        (unsigned)(FIELD_GET(EVTSEL_EVENT, select) | FIELD_GET(EVTSEL_AMD_EVENT_HIGH, select) << 8);
    unsigned zen = amd_get_zen_generation(&pmu->cpu);

    /* A counter adds at most 15 per cycle. These events can add more, so they need a pair. */
    event->paired = (zen && code == 0x003) || (zen == 3 && code == 0x05f);
    event->counters = event->paired ? EVEN_COUNTERS : PMU_PROGRAMMABLE;
    /* KVM makes each guest counter a host event, and Linux merges a pair only for event 0x003. */
    if (event->paired && cpu_is_guest(&pmu->cpu)) {
        if (code != 0x003)
            return event_reject(event, "the event needs two merged counters, which a hypervisor "
                                       "does not merge: boot the image on the machine itself");
        event->tripled = true;
        event->counters = BIT(0);
    }
    if (zen && code == AMD_MERGE_EVENT)
        return event_reject(event, "event 0xfff only merges two counters");
    if (pmu->cpu.family == 0x15 && (pmu->traits & TRAIT_CORE_EXTENSION))
        event->counters = get_family_15h_counters(code, (unsigned)FIELD_GET(EVTSEL_UMASK, select));
    return event->counters || event_reject(event, "no core counter of family 15h has this event");
}

const struct pmu_driver amd_driver = {"amd", get_portable, encode_event};
