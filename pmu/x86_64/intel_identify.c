/* Identifies Intel's architectural performance monitoring, versions 1 to 6, from CPUID. */
#include "pmu/x86_64/intel.h"

#define LEAF_1_ECX_PDCM BIT(15)
#define LEAF_7_EBX_HLE BIT(4)
#define LEAF_7_EBX_RTM BIT(11)
#define LEAF_7_EDX_RTM_ALWAYS_ABORT BIT(11)
#define LEAF_7_EDX_TSX_FORCE_ABORT BIT(13)
#define LEAF_7_EDX_HYBRID BIT(15)
#define LEAF_A_EAX_VERSION GENMASK(7, 0)
#define LEAF_A_EAX_COUNTERS GENMASK(15, 8)
#define LEAF_A_EAX_WIDTH GENMASK(23, 16)
#define LEAF_A_EAX_EVENTS GENMASK(31, 24)
#define LEAF_A_EDX_FIXED GENMASK(4, 0)
#define LEAF_A_EDX_FIXED_WIDTH GENMASK(12, 5)
#define LEAF_A_EDX_ANY_THREAD_DEPRECATED BIT(15)
#define LEAF_1A_EAX_CORE_TYPE GENMASK(31, 24)
#define LEAF_1A_EAX_NATIVE_MODEL GENMASK(23, 0)
#define CORE_TYPE_ATOM 0x20
#define CORE_TYPE_CORE 0x40
#define LEAF_23_EAX_COUNTERS_VALID BIT(1)
#define LEAF_23_EAX_EVENTS_VALID BIT(3)
#define LEAF_23_EBX_UMASK2 BIT(0)
#define LEAF_23_EBX_EQ BIT(1)

/* Before version 6, the address of an eleventh select register belongs to another MSR. */
#define MAX_LEGACY_COUNTERS 10

static uint64_t make_low_mask(uint64_t count)
{
    return BIT(MIN(count, 32)) - 1;
}

static void identify_core_type(struct pmu *pmu)
{
    uint32_t leaf = cpuid_get_leaf(0x1a, 0).eax;
    uint64_t type = FIELD_GET(LEAF_1A_EAX_CORE_TYPE, leaf);
    pmu->key.native_model = (unsigned)FIELD_GET(LEAF_1A_EAX_NATIVE_MODEL, leaf);
    /* Parts with only performance cores may report no type. A guest could run on either type. */
    if (type == CORE_TYPE_ATOM)
        pmu->key.type = CORE_EFFICIENCY;
    else if (type == CORE_TYPE_CORE || !cpu_is_guest(&pmu->cpu))
        pmu->key.type = CORE_PERFORMANCE;
}

static void read_leaf_a(struct pmu *pmu, struct cpuid leaf)
{
    uint64_t counters = FIELD_GET(LEAF_A_EAX_COUNTERS, leaf.eax);
    uint64_t fixed = pmu->version >= 2 ? FIELD_GET(LEAF_A_EDX_FIXED, leaf.edx) : 0;
    pmu->fixed_width = (unsigned)FIELD_GET(LEAF_A_EDX_FIXED_WIDTH, leaf.edx);
    if (pmu->fixed_width < 32 || pmu->fixed_width > 64)
        pmu->fixed_width = pmu->width;
    /* Some Core 2 and Bonnell parts report fewer than their three fixed counters. */
    if (pmu->version >= 2 && pmu->version <= 4 && !cpu_is_guest(&pmu->cpu))
        fixed = MAX(fixed, 3);
    /* On Alder and Raptor Lake, the leaf reports only the counters that both core types have. */
    if ((cpuid_get_leaf(7, 0).edx & LEAF_7_EDX_HYBRID) && pmu->key.type == CORE_PERFORMANCE &&
        intel_get_uarch(pmu) == UARCH_GOLDEN_COVE) {
        counters = MIN(counters + 2, 8);
        fixed = MIN(fixed + 1, 4);
    }
    pmu->present = make_low_mask(counters) |
                   (make_low_mask(fixed) | (pmu->version >= 5 ? leaf.ecx : 0)) << PMU_FIRST_FIXED;
    pmu->traits = make_low_mask(FIELD_GET(LEAF_A_EAX_EVENTS, leaf.eax)) & ~(uint64_t)leaf.ebx;
    if (pmu->version >= 3 && !(leaf.edx & LEAF_A_EDX_ANY_THREAD_DEPRECATED))
        pmu->select_fields |= EVTSEL_ANY;
}

/* Leaf 0x23 describes the calling core's type. Arrow Lake-H has it with version 5. */
static void read_leaf_23(struct pmu *pmu)
{
    struct cpuid leaf = cpuid_get_leaf(0x23, 0);
    struct cpuid counters = cpuid_get_leaf(0x23, 1);
    if ((leaf.eax & LEAF_23_EAX_COUNTERS_VALID) && counters.eax)
        pmu->present = counters.eax | (uint64_t)counters.ebx << PMU_FIRST_FIXED;
    if (leaf.eax & LEAF_23_EAX_EVENTS_VALID)
        pmu->traits |= cpuid_get_leaf(0x23, 3).eax;
    if (leaf.ebx & LEAF_23_EBX_UMASK2)
        pmu->select_fields |= EVTSEL_UMASK2;
    if (leaf.ebx & LEAF_23_EBX_EQ)
        pmu->select_fields |= EVTSEL_EQ;
}

bool intel_identify(struct pmu *pmu)
{
    struct cpuid leaf = cpuid_get_leaf(0xa, 0);
    struct cpuid features = cpuid_get_leaf(7, 0);
    identify_core_type(pmu);
    pmu->version = (unsigned)FIELD_GET(LEAF_A_EAX_VERSION, leaf.eax);
    pmu->width = (unsigned)FIELD_GET(LEAF_A_EAX_WIDTH, leaf.eax);
    if (!pmu->version || pmu->width < 32 || pmu->width > 64)
        return false;
    read_leaf_a(pmu, leaf);
    read_leaf_23(pmu);
    pmu->present &= make_low_mask(pmu->version >= 6 ? 32 : MAX_LEGACY_COUNTERS) |
                    make_low_mask(MAX_FIXED) << PMU_FIRST_FIXED;
    pmu->usable = pmu->present;
    if (features.ebx & (LEAF_7_EBX_HLE | LEAF_7_EBX_RTM))
        pmu->select_fields |= EVTSEL_TSX;
    if (cpuid_get_leaf(1, 0).ecx & LEAF_1_ECX_PDCM)
        pmu->traits |= TRAIT_CAPABILITIES;

    /* The alternative, forcing every transaction to abort, would change a kernel's behaviour. */
    if ((features.edx & LEAF_7_EDX_TSX_FORCE_ABORT) &&
        !(features.edx & LEAF_7_EDX_RTM_ALWAYS_ABORT))
        pmu_disable_counter(pmu, 3, "reserved by the microcode for TSX");
    return pmu->usable;
}
