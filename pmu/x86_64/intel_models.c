/* Constraints and errata of Intel models that neither CPUID nor the catalog reports. */
#include "pmu/x86_64/intel.h"

#define FIRST_FOUR GENMASK(3, 0)
#define ANY_UMASK 0x100

bool intel_is_model_in(const struct cpu_info *cpu, const uint8_t *models)
{
    for (; *models && cpu->vendor == VENDOR_INTEL && cpu->family == 6; models++)
        if (*models == cpu->model)
            return true;
    return false;
}

bool intel_is_ice_lake(const struct cpu_info *cpu)
{
    return INTEL_MODEL_IN(cpu, 0x6a, 0x6c, 0x7d, 0x7e, 0x8c, 0x8d, 0xa7);
}

static bool has_golden_cove(const struct cpu_info *cpu)
{
    return INTEL_MODEL_IN(cpu, 0x97, 0x9a, 0xb7, 0xba, 0xbf, 0xaa, 0xac, 0xb5);
}

static bool has_lion_cove(const struct cpu_info *cpu)
{
    return INTEL_MODEL_IN(cpu, 0xbd, 0xc5, 0xc6, 0xcc, 0xd5, 0xe5);
}

bool intel_is_hybrid_model(const struct cpu_info *cpu)
{
    return has_golden_cove(cpu) || has_lion_cove(cpu) || INTEL_MODEL_IN(cpu, 0x8a) ||
           (cpu->vendor == VENDOR_INTEL && cpu->family == 18);
}

enum microarchitecture intel_get_uarch(const struct pmu *pmu)
{
    const struct cpu_info *cpu = &pmu->cpu;
    bool is_p_core = pmu->key.type != CORE_EFFICIENCY;
    if (INTEL_MODEL_IN(cpu, 0x1a, 0x1e, 0x1f, 0x2e, 0x25, 0x2c, 0x2f))
        return UARCH_NEHALEM;
    if (INTEL_MODEL_IN(cpu, 0x2a, 0x2d))
        return UARCH_SANDY_BRIDGE;
    if (INTEL_MODEL_IN(cpu, 0x3a, 0x3e, 0x3c, 0x3f, 0x45, 0x46, 0x3d, 0x47, 0x4f, 0x56))
        return UARCH_IVY_BRIDGE;
    if (INTEL_MODEL_IN(cpu, 0x4e, 0x5e, 0x55, 0x8e, 0x9e, 0xa5, 0xa6))
        return UARCH_SKYLAKE;
    if (INTEL_MODEL_IN(cpu, 0x8f, 0xcf, 0xad, 0xae) || (is_p_core && has_golden_cove(cpu)))
        return UARCH_GOLDEN_COVE;
    if (is_p_core && has_lion_cove(cpu))
        return UARCH_LION_COVE;
    if (has_golden_cove(cpu) || has_lion_cove(cpu) || INTEL_MODEL_IN(cpu, 0xbe, 0xaf, 0xb6, 0xdd))
        return UARCH_GRACEMONT;
    if (INTEL_MODEL_IN(cpu, 0x37, 0x4a, 0x4c, 0x4d, 0x5a))
        return UARCH_SILVERMONT;
    return INTEL_MODEL_IN(cpu, 0x57, 0x85) ? UARCH_KNIGHTS : UARCH_OTHER;
}

struct code_range {
    uint8_t first, last;
    uint16_t umask;
};

static bool is_in_range(const struct code_range *range, uint64_t code, uint64_t umask)
{
    return code >= range->first && code <= range->last &&
           (range->umask == ANY_UMASK || range->umask == umask);
}

/*
 * From Sandy Bridge to Comet Lake, turning SMT off gives a thread counters 4 to 7. Intel's files
 * list the events that can use them, but Linux's copy omits that. The events below cannot use them
 * on at least one model.
 */
static bool is_limited_to_first_four(const struct packed_event *fields)
{
    static const struct code_range ranges[] = {
        {0x0e, 0x0e, 0x01},      {0x3c, 0x3c, 0x02},      {0x79, 0x79, 0x02},
        {0x9c, 0xa0, ANY_UMASK}, {0xa3, 0xa3, ANY_UMASK}, {0xb1, 0xb1, 0x01},
        {0xb7, 0xb7, ANY_UMASK}, {0xbb, 0xbc, ANY_UMASK}, {0xc2, 0xc2, 0x01},
        {0xc4, 0xc5, 0x04},      {0xc6, 0xc7, ANY_UMASK}, {0xc9, 0xc9, ANY_UMASK},
        {0xca, 0xca, 0x1e},      {0xcd, 0xcd, ANY_UMASK}, {0xd0, 0xd4, ANY_UMASK},
    };
    for (size_t i = 0; i < ARRAY_SIZE(ranges); i++)
        if (is_in_range(&ranges[i], fields->code, fields->umask))
            return true;
    return false;
}

static uint64_t get_catalog_counters(const struct pmu *pmu, const struct packed_event *fields)
{
    enum microarchitecture uarch = intel_get_uarch(pmu);
    if (uarch < UARCH_SANDY_BRIDGE || uarch > UARCH_SKYLAKE || !(pmu->present & BIT(7)))
        return fields->counters;
    if (fields->counters_without_smt)
        return fields->counters_without_smt;
    return fields->counters == FIRST_FOUR && !is_limited_to_first_four(fields) ? GENMASK(7, 0)
                                                                               : fields->counters;
}

/*
 * Applies the built-in constraints too, since early releases of Intel's data allow too many
 * counters.
 */
uint64_t intel_get_entry_counters(const struct pmu *pmu, const struct packed_event *fields)
{
    uint64_t listed = get_catalog_counters(pmu, fields);
    uint64_t constraint = intel_get_constraint(pmu, event_select_from_entry(fields));
    if (!listed)
        return constraint ? constraint : FIRST_FOUR;
    return listed & constraint ? listed & constraint : listed;
}

uint64_t intel_get_constraint(const struct pmu *pmu, uint64_t select)
{
    static const struct {
        uint64_t uarchs;
        struct code_range range;
        uint64_t counters;
    } limits[] = {
#define BRIDGES (BIT(UARCH_SANDY_BRIDGE) | BIT(UARCH_IVY_BRIDGE))
#define COVES (BIT(UARCH_GOLDEN_COVE) | BIT(UARCH_LION_COVE))
        {BIT(UARCH_NEHALEM), {0x40, 0x43, ANY_UMASK}, GENMASK(1, 0)},
        {BIT(UARCH_NEHALEM), {0x48, 0x48, ANY_UMASK}, GENMASK(1, 0)},
        {BIT(UARCH_NEHALEM), {0x4e, 0x4e, ANY_UMASK}, GENMASK(1, 0)},
        {BIT(UARCH_NEHALEM), {0x51, 0x51, ANY_UMASK}, GENMASK(1, 0)},
        {BIT(UARCH_NEHALEM), {0x63, 0x63, ANY_UMASK}, GENMASK(1, 0)},
        {BRIDGES | BIT(UARCH_LION_COVE), {0x48, 0x48, 0x01}, BIT(2)},
        {BRIDGES | BIT(UARCH_SKYLAKE), {0xc0, 0xc0, 0x01}, BIT(1)},
        {BRIDGES, {0xcd, 0xcd, ANY_UMASK}, BIT(3)},
        {BIT(UARCH_SANDY_BRIDGE), {0xa3, 0xa3, 0x02}, BIT(2)},
        {BIT(UARCH_SANDY_BRIDGE), {0xa3, 0xa3, 0x06}, BIT(2)},
        {BIT(UARCH_IVY_BRIDGE), {0xa3, 0xa3, 0x08}, BIT(2)},
        {BIT(UARCH_IVY_BRIDGE), {0xa3, 0xa3, 0x0c}, BIT(2)},
        {COVES, {0xa4, 0xa4, 0x04}, BIT(0)},
        {COVES, {0xa4, 0xa4, 0x08}, BIT(0)},
        {BIT(UARCH_GOLDEN_COVE), {0xcd, 0xcd, 0x01}, GENMASK(7, 1)},
        {BIT(UARCH_GOLDEN_COVE), {0xcd, 0xcd, 0x02}, BIT(0)},
        {BIT(UARCH_GOLDEN_COVE), {0xce, 0xce, ANY_UMASK}, BIT(0)},
        {BIT(UARCH_LION_COVE), {0x75, 0x75, 0x01}, BIT(2)},
        {BIT(UARCH_LION_COVE), {0xa4, 0xa4, 0x10}, BIT(3)},
        {BIT(UARCH_LION_COVE), {0xb1, 0xb1, 0x01}, BIT(3)},
        {BIT(UARCH_LION_COVE), {0xcd, 0xcd, 0x01}, GENMASK(9, 2)},
        {BIT(UARCH_LION_COVE), {0xcd, 0xcd, 0x02}, GENMASK(1, 0)},
        {BIT(UARCH_GRACEMONT), {0xd0, 0xd0, 0x05}, GENMASK(1, 0)},
    };
    uint64_t uarch = BIT(intel_get_uarch(pmu));
    uint64_t code = FIELD_GET(EVTSEL_EVENT, select), umask = FIELD_GET(EVTSEL_UMASK, select);
    for (size_t i = 0; i < ARRAY_SIZE(limits); i++)
        if ((limits[i].uarchs & uarch) && is_in_range(&limits[i].range, code, umask))
            return limits[i].counters;
    return 0;
}

/* Errata BJ122, BV98 and HSD29: the events of retired memory uops, from Sandy Bridge to Haswell. */
bool intel_has_sibling_leak(const struct pmu *pmu, uint64_t select)
{
    uint64_t code = FIELD_GET(EVTSEL_EVENT, select);
    return code >= 0xd0 && code <= 0xd3 &&
           INTEL_MODEL_IN(&pmu->cpu, 0x2a, 0x2d, 0x3a, 0x3e, 0x3c, 0x3f, 0x45, 0x46);
}
