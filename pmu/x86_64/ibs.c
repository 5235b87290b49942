/*
 * AMD's instruction-based sampling of ops. After a number of cycles or dispatched ops, the core
 * tags one op. If that retires, registers describe it and the core interrupts. No counter is used.
 */
#include "pmu/x86_64/precise_drivers.h"

#define LEAF_80000001_ECX_IBS BIT(10)
/* IBSFFV, OpSam, RdWrOpCnt, OpCnt, OpCntExt and RipInvalidChk, which every Zen core has. */
#define LEAF_8000001B_EAX_REQUIRED (BIT(0) | GENMASK(4, 2) | GENMASK(7, 6))
#define LEAF_8000001B_EAX_ZEN4_EXTENSIONS BIT(11)
#define LAST_KNOWN_FAMILY 0x1a

#define IBS_OP_CTL 0xc0011033
#define OP_CTL_MAX_COUNT GENMASK(15, 0) /* bits 19:4 of the period */
#define OP_CTL_ENABLE BIT(17)
#define OP_CTL_VALID BIT(18)
#define OP_CTL_COUNT_OPS BIT(19)
#define OP_CTL_MAX_COUNT_HIGH GENMASK(26, 20) /* the same bits of the period */
#define OP_CTL_CURRENT_COUNT GENMASK(58, 32)
#define IBS_OP_RIP 0xc0011034
#define IBS_OP_DATA 0xc0011035
#define OP_DATA_RIP_INVALID BIT(38)
#define IBS_OP_DATA2 0xc0011036
#define DATA2_SOURCE GENMASK(2, 0)
#define DATA2_REMOTE_NODE BIT(4)
#define DATA2_SOURCE_HIGH GENMASK(7, 6)
#define IBS_OP_DATA3 0xc0011037
#define DATA3_LOAD BIT(0)
#define DATA3_L1_TLB_MISS BIT(2)
#define DATA3_L2_TLB_MISS BIT(3)
#define DATA3_DC_MISS BIT(7)
#define DATA3_UNCACHED GENMASK(14, 13) /* or write-combining */
#define DATA3_NO_MAB_ALLOCATED BIT(16)
#define DATA3_LINEAR_ADDRESS_VALID BIT(17)
#define DATA3_L2_MISS BIT(20)
#define DATA3_SOFTWARE_PREFETCH BIT(21)
#define DATA3_MISS_LATENCY GENMASK(47, 32)
#define IBS_DC_LINEAR_ADDRESS 0xc0011038
#define IBS_CTL 0xc001103a
#define IBS_CTL_LVT_OFFSET GENMASK(3, 0)
#define IBS_CTL_LVT_OFFSET_VALID BIT(8)

#define PERIOD_UNIT 16
#define MIN_PERIOD 0x90
#define MAX_PERIOD (BIT(27) - PERIOD_UNIT)

enum { CYCLES_NOT_IN_HALT = 0x076, RETIRED_OPS = 0x0c1 };

bool ibs_choose_count(struct precise_session *session)
{
    uint64_t select = session->events[0].encodings[0].select;
    bool is_load = session->kind == PRECISE_LOADS;
    bool counts_ops = is_load || select == (AMD_EVENT(RETIRED_OPS) | EVTSEL_RINGS);
    session->method.period_event = is_load ? "ops" : nullptr;
    session->enable_bits = OP_CTL_ENABLE | (counts_ops ? OP_CTL_COUNT_OPS : 0);
    return counts_ops || select == (AMD_EVENT(CYCLES_NOT_IN_HALT) | EVTSEL_RINGS) ||
           precise_reject(session, "IBS samples only cycles and ex_ret_ops (r0c1), without "
                                   "modifiers: remove --precise");
}

static bool plan_ibs(struct precise_session *session)
{
    const struct cpu_info *cpu = &session->pmu->cpu;
    uint32_t features = cpuid_get_leaf(0x8000001b, 0).eax;
    /* The engine's periods vary by half. */
    session->method =
        (struct precise_method){"IBS", .times_misses_only = true, .max_period = MAX_PERIOD / 2};
    if (!(cpuid_get_leaf(0x80000001, 0).ecx & LEAF_80000001_ECX_IBS))
        return precise_reject(session, "this core has no IBS, or firmware has disabled it");
    if (!amd_get_zen_generation(cpu) || cpu->family > LAST_KNOWN_FAMILY ||
        (~features & LEAF_8000001B_EAX_REQUIRED))
        return precise_reject(session,
                              "this core's IBS is not supported, only that of Zen to Zen 5");
    uint64_t control = msr_get_value(IBS_CTL);
    if (!(control & IBS_CTL_LVT_OFFSET_VALID))
        return precise_reject(session, "firmware has not assigned an interrupt to IBS");
    if (msr_get_value(IBS_OP_CTL) & OP_CTL_ENABLE)
        return precise_reject(session, "firmware is using IBS");
    session->extended_lvt = (unsigned)FIELD_GET(IBS_CTL_LVT_OFFSET, control) + 1;
    session->has_extensions = features & LEAF_8000001B_EAX_ZEN4_EXTENSIONS;
    return ibs_choose_count(session);
}

static bool arm_ibs(struct precise_session *session)
{
    return precise_override_msr(session, IBS_OP_CTL, UINT64_MAX, 0);
}

static void acknowledge_ibs(struct precise_session *)
{
    msr_write(IBS_OP_CTL, 0);
}

/* The count starts above 0 to get periods between multiples of 16, which could alias with loops. */
static void set_ibs_period(struct precise_session *session, uint64_t period)
{
    if (!period)
        return;
    period = MIN(MAX(period, MIN_PERIOD), MAX_PERIOD);
    uint64_t limit = ALIGN_UP(period, PERIOD_UNIT);
    msr_write(IBS_OP_CTL, session->enable_bits | FIELD_PREP(OP_CTL_MAX_COUNT, limit / PERIOD_UNIT) |
                              (limit & OP_CTL_MAX_COUNT_HIGH) |
                              FIELD_PREP(OP_CTL_CURRENT_COUNT, limit - period));
}

/* Decodes `data2` for a load that missed L2. The encodings changed with Zen 4's extensions. */
static enum data_source decode_distant_source(uint64_t data2, bool has_extensions)
{
    uint64_t source = FIELD_GET(DATA2_SOURCE, data2);
    source |= has_extensions ? FIELD_GET(DATA2_SOURCE_HIGH, data2) << 3 : 0;
    if (source == 3)
        return data2 & DATA2_REMOTE_NODE ? DATA_REMOTE_DRAM : DATA_DRAM;
    if (source == 7)
        return DATA_IO;
    if (source == (has_extensions ? 1 : 2))
        return DATA_L3;
    if (source == (has_extensions ? 5 : 4))
        return DATA_REMOTE_CACHE;
    if (has_extensions && source == 2)
        return DATA_PEER_CACHE;
    return has_extensions && (source == 6 || source == 8 || source == 12) ? DATA_OTHER_MEMORY
                                                                          : DATA_UNKNOWN;
}

/* In this order: erratum 1293 leaves the later fields wrong if no miss buffer was allocated. */
static enum data_source decode_source(const struct precise_session *session, uint64_t data3)
{
    if (data3 & DATA3_UNCACHED)
        return DATA_UNCACHED;
    if (!(data3 & DATA3_DC_MISS))
        return DATA_L1;
    if (data3 & DATA3_NO_MAB_ALLOCATED)
        return DATA_FILL_BUFFER;
    if (!(data3 & DATA3_L2_MISS))
        return DATA_L2;
    return decode_distant_source(msr_get_value(IBS_OP_DATA2), session->has_extensions);
}

static struct load_sample read_load(const struct precise_session *session, uint64_t data3)
{
    struct load_sample load = {.source = decode_source(session, data3)};
    if (load.source != DATA_L1 && load.source != DATA_UNCACHED)
        load.latency = (uint32_t)FIELD_GET(DATA3_MISS_LATENCY, data3);
    if (data3 & DATA3_LINEAR_ADDRESS_VALID) {
        load.address = msr_get_value(IBS_DC_LINEAR_ADDRESS);
        load.missed_tlb = (data3 & DATA3_L1_TLB_MISS) && (data3 & DATA3_L2_TLB_MISS);
    }
    return load;
}

static bool read_ibs(struct precise_session *session, struct precise_sample *sample, uint64_t *skid)
{
    if (!(msr_get_value(IBS_OP_CTL) & OP_CTL_VALID))
        return false;
    uint64_t data3 = session->kind == PRECISE_LOADS ? msr_get_value(IBS_OP_DATA3) : 0;
    *skid = 0;
    sample->pc = msr_get_value(IBS_OP_DATA) & OP_DATA_RIP_INVALID ? 0 : msr_get_value(IBS_OP_RIP);
    sample->is_load = (data3 & DATA3_LOAD) && !(data3 & DATA3_SOFTWARE_PREFETCH);
    if (sample->is_load)
        sample->load = read_load(session, data3);
    return true;
}

const struct precise_driver ibs_driver = {plan_ibs, arm_ibs, acknowledge_ibs, set_ibs_period,
                                          read_ibs};
