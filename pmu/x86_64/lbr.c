/*
 * Last branch records: Intel's model-specific stack, its architectural LBR, and AMD's LbrExtV2.
 * Each is read when a counter of taken branches overflows. Far branches are not recorded.
 */
#include "pmu/x86_64/precise_drivers.h"

#define DEBUGCTL_LBR BIT(0)
#define DEBUGCTL_FREEZE_LBRS_ON_PMI BIT(11)
#define SELECT_SUPPRESS_FAR BIT(8) /* in Intel's and AMD's select register */
#define INFO_ABORT BIT(61)
#define INFO_MISPREDICTED BIT(63)

#define CAPABILITY_LBR_FORMAT GENMASK(5, 0)
#define LBR_FORMAT_WITH_INFO 5
#define MSR_LBR_SELECT 0x1c8
#define MSR_LASTBRANCH_TOS 0x1c9
#define STACK_DEPTH 32

#define LEAF_1C_EAX_DEPTHS GENMASK(7, 0) /* bit N: 8 * (N + 1) entries */
#define LEAF_1C_EBX_FILTERS GENMASK(1, 0)
#define LEAF_1C_ECX_MISPREDICT BIT(0)
#define IA32_LBR_CTL 0x14ce
#define LBR_CTL_ENABLE_IN_ALL_RINGS GENMASK(2, 0)
#define LBR_CTL_NEAR_BRANCHES GENMASK(21, 16)
#define IA32_LBR_DEPTH 0x14cf

#define LEAF_80000022_EAX_LBR_STACK BIT(1)
#define LEAF_80000022_EBX_LBR_DEPTH GENMASK(9, 4)
#define AMD_LBR_SELECT 0xc000010e
#define AMD_DEBUG_EXTENSION_CFG 0xc000010f
#define DEBUG_EXTENSION_LBR_V2 BIT(6)
#define AMD_LBR_FROM_0 0xc0010300 /* each entry's target follows its source */
#define AMD_ADDRESS_BITS 58
#define AMD_FROM_MISPREDICTED BIT(63)
#define AMD_TO_ERRONEOUS BIT(61) /* erratum 1452 */
#define AMD_TO_VALID BIT(63)     /* it was on the correct path */

/* The MSRs of Intel's entry 0. */
struct entry_msrs {
    uint32_t from, to, info;
};

static bool plan_counter(struct precise_session *session, const char *name, const char *event_spec)
{
    session->method = (struct precise_method){name, .period_event = "taken branches"};
    session->event_count = 1;
    pmu_resolve_event(session->pmu, event_spec, &session->events[0]);
    return precise_assign_counters(session);
}

static void acknowledge_overflow(struct precise_session *session)
{
    const struct pmu *pmu = session->pmu;
    counter_clear_status(pmu, BIT(session->events[0].counter) |
                                  (counter_read_status(pmu) & STATUS_LBR_FRZ));
}

static void set_counter_period(struct precise_session *session, uint64_t period)
{
    pmu_set_overflow_period(session->pmu, &session->events[0], period);
}

/* Reads Intel's entries, from index `newest` in steps of `step`. Has the result of read(). */
static bool read_intel_entries(struct precise_session *session, struct entry_msrs msrs,
                               uint32_t newest, uint32_t step, struct precise_sample *sample,
                               uint64_t *skid)
{
    if (!pmu_has_overflowed(session->pmu, &session->events[0], skid))
        return false;
    /* Entries that are not frozen would change while they are read. */
    bool is_frozen = counter_read_status(session->pmu) & STATUS_LBR_FRZ;
    sample->branch_count = 0;
    for (uint32_t i = 0; is_frozen && i < session->depth; i++) {
        uint32_t index = (newest + i * step) % session->depth;
        uint64_t from = msr_get_value(msrs.from + index), info = msr_get_value(msrs.info + index);
        if (from && !(info & INFO_ABORT))
            sample->branches[sample->branch_count++] = (struct branch_record){
                from, msr_get_value(msrs.to + index), info & INFO_MISPREDICTED};
    }
    return true;
}

static bool plan_stack(struct precise_session *session)
{
    const struct pmu *pmu = session->pmu;
    uint64_t format = FIELD_GET(CAPABILITY_LBR_FORMAT, intel_read_capabilities(pmu));
    if (!format)
        return precise_reject(session, "this core reports no last branch records");
    if (format != LBR_FORMAT_WITH_INFO ||
        (intel_get_uarch(pmu) != UARCH_SKYLAKE && !intel_is_ice_lake(&pmu->cpu)))
        return precise_reject(session,
                              "this core's last branch records (format %lu) are not supported, "
                              "only those of Skylake to Rocket Lake, and architectural LBR",
                              format);
    session->depth = STACK_DEPTH;
    return plan_counter(session, "LBR", "r20c4");
}

static bool arm_stack(struct precise_session *session)
{
    return precise_override_msr(session, MSR_LBR_SELECT, UINT64_MAX, SELECT_SUPPRESS_FAR) &&
           precise_override_msr(session, IA32_DEBUGCTL, 0,
                                DEBUGCTL_LBR | DEBUGCTL_FREEZE_LBRS_ON_PMI);
}

static bool read_stack(struct precise_session *session, struct precise_sample *sample,
                       uint64_t *skid)
{
    uint32_t newest = (uint32_t)msr_get_value(MSR_LASTBRANCH_TOS);
    return read_intel_entries(session, (struct entry_msrs){0x680, 0x6c0, 0xdc0}, newest,
                              STACK_DEPTH - 1, sample, skid);
}

const struct precise_driver lbr_stack_driver = {plan_stack, arm_stack, acknowledge_overflow,
                                                set_counter_period, read_stack};

static bool plan_arch_lbr(struct precise_session *session)
{
    struct cpuid leaf = cpuid_get_leaf(0x1c, 0);
    if (!(leaf.eax & LEAF_1C_EAX_DEPTHS) || (~leaf.ebx & LEAF_1C_EBX_FILTERS) ||
        !(leaf.ecx & LEAF_1C_ECX_MISPREDICT))
        return precise_reject(session, "this core's architectural LBR lacks filters or the "
                                       "misprediction bit");
    session->depth = 8 * (get_highest_bit(leaf.eax & LEAF_1C_EAX_DEPTHS) + 1);
    /* The event's unit mask differs between cores. */
    return plan_counter(session, "LBR", "BR_INST_RETIRED.NEAR_TAKEN");
}

static bool arm_arch_lbr(struct precise_session *session)
{
    return precise_override_msr(session, IA32_LBR_DEPTH, UINT64_MAX, session->depth) &&
           precise_override_msr(session, IA32_DEBUGCTL, 0, DEBUGCTL_FREEZE_LBRS_ON_PMI) &&
           precise_override_msr(session, IA32_LBR_CTL, UINT64_MAX,
                                LBR_CTL_ENABLE_IN_ALL_RINGS | LBR_CTL_NEAR_BRANCHES);
}

static bool read_arch_lbr(struct precise_session *session, struct precise_sample *sample,
                          uint64_t *skid)
{
    return read_intel_entries(session, (struct entry_msrs){0x1500, 0x1600, 0x1200}, 0, 1, sample,
                              skid);
}

const struct precise_driver arch_lbr_driver = {plan_arch_lbr, arm_arch_lbr, acknowledge_overflow,
                                               set_counter_period, read_arch_lbr};

/* Not every Zen 4 can freeze its records, so the interrupt's first instructions stop them. */
static bool plan_amd_lbr(struct precise_session *session)
{
    struct cpuid leaf = cpuid_get_leaf(0x80000022, 0);
    session->depth = (unsigned)FIELD_GET(LEAF_80000022_EBX_LBR_DEPTH, leaf.ebx);
    if (!(leaf.eax & LEAF_80000022_EAX_LBR_STACK) || !session->depth)
        return precise_reject(session, "this core lacks LbrExtV2, the branch records of Zen 4 and "
                                       "later");
    session->entry_write = (struct register_write){
        AMD_DEBUG_EXTENSION_CFG, msr_get_value(AMD_DEBUG_EXTENSION_CFG) & ~DEBUG_EXTENSION_LBR_V2};
    return plan_counter(session, "LbrExtV2", "r0c4");
}

static bool arm_amd_lbr(struct precise_session *session)
{
    return precise_override_msr(session, AMD_LBR_SELECT, UINT64_MAX, SELECT_SUPPRESS_FAR) &&
           precise_override_msr(session, AMD_DEBUG_EXTENSION_CFG, DEBUG_EXTENSION_LBR_V2, 0);
}

static void set_amd_lbr_period(struct precise_session *session, uint64_t period)
{
    msr_write(AMD_DEBUG_EXTENSION_CFG,
              session->entry_write.value | (period ? DEBUG_EXTENSION_LBR_V2 : 0));
    set_counter_period(session, period);
}

static uint64_t extend_amd_address(uint64_t value)
{
    return (uint64_t)((int64_t)(value << (64 - AMD_ADDRESS_BITS)) >> (64 - AMD_ADDRESS_BITS));
}

static bool read_amd_lbr(struct precise_session *session, struct precise_sample *sample,
                         uint64_t *skid)
{
    if (!pmu_has_overflowed(session->pmu, &session->events[0], skid))
        return false;
    sample->branch_count = 0;
    for (uint32_t i = 0; i < session->depth; i++) {
        uint64_t from = msr_get_value(AMD_LBR_FROM_0 + 2 * i);
        uint64_t to = msr_get_value(AMD_LBR_FROM_0 + 2 * i + 1);
        if ((to & AMD_TO_VALID) && !(to & AMD_TO_ERRONEOUS))
            sample->branches[sample->branch_count++] = (struct branch_record){
                extend_amd_address(from), extend_amd_address(to), from & AMD_FROM_MISPREDICTED};
    }
    return true;
}

const struct precise_driver amd_lbr_driver = {plan_amd_lbr, arm_amd_lbr, acknowledge_overflow,
                                              set_amd_lbr_period, read_amd_lbr};
