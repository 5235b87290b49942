/*
 * Intel's processor event-based sampling. After a counter overflows, the core writes a record of
 * the next event to a buffer in the debug store, and interrupts once that reaches its threshold.
 */
#include "pmu/x86_64/precise_drivers.h"

#define LEAF_1_EDX_DS BIT(21)
#define IA32_MISC_ENABLE 0x1a0
#define MISC_ENABLE_PEBS_UNAVAILABLE BIT(12)
#define CAPABILITY_PEBS_FORMAT GENMASK(11, 8)
#define CAPABILITY_PEBS_BASELINE BIT(14)
#define MSR_PEBS_DATA_CFG 0x3f2
#define DATA_CFG_MEMORY_INFO BIT(0)
#define IA32_DS_AREA 0x600
#define DATA_SOURCE_ENCODING GENMASK(3, 0)

/*
 * Word indexes in the debug store. The reload values follow the threshold, and stay 0, so that a
 * counter writes one record until it is set again.
 */
enum { DS_BASE = 4, DS_INDEX, DS_MAXIMUM, DS_THRESHOLD, DS_RECORDS = 64 };

#define RECORDS_ADDRESS (OVERFLOW_PAGE_ADDRESS + 8 * DS_RECORDS)
#define RECORD_CAPACITY 4
/* Precise distribution needs this period. */
#define MIN_PERIOD 128

/* The size of a record and the indexes of its fields, in 64-bit words. */
struct record_layout {
    unsigned size, eventing_ip, data_address, data_source, latency;
};

static const struct record_layout *get_layout(const struct precise_session *session)
{
    static const struct record_layout format_3 = {25, 22, 19, 20, 21};
    static const struct record_layout basic = {4, .eventing_ip = 1};
    static const struct record_layout with_memory_info = {8, 1, 4, 5, 6};
    if (!session->core->is_adaptive)
        return &format_3;
    return session->kind == PRECISE_LOADS ? &with_memory_info : &basic;
}

static bool has_expected_format(const struct pebs_core *core, uint64_t capabilities)
{
    uint64_t format = FIELD_GET(CAPABILITY_PEBS_FORMAT, capabilities);
    if (!core->is_adaptive)
        return format == 3;
    return (format == 4 || format == 5) && (capabilities & CAPABILITY_PEBS_BASELINE);
}

static bool plan_pebs(struct precise_session *session)
{
    const struct pmu *pmu = session->pmu;
    uint64_t capabilities = intel_read_capabilities(pmu);
    session->method.name = "PEBS";
    session->needs_buffer = true;
    session->core = pebs_find_core(pmu);
    if (!(cpuid_get_leaf(1, 0).edx & LEAF_1_EDX_DS) ||
        (msr_get_value(IA32_MISC_ENABLE) & MISC_ENABLE_PEBS_UNAVAILABLE))
        return precise_reject(session, "this core has no PEBS");
    if (!session->core || !has_expected_format(session->core, capabilities))
        return precise_reject(session,
                              "this core's PEBS records (format %lu) are not supported, only those "
                              "of Skylake to Redwood Cove, and Gracemont",
                              FIELD_GET(CAPABILITY_PEBS_FORMAT, capabilities));
    if (msr_get_value(MSR_PEBS_ENABLE) & pmu->state.firmware_owned)
        return precise_reject(session, "firmware is using PEBS");
    return pebs_choose_events(session);
}

static bool arm_pebs(struct precise_session *session)
{
    uint64_t record_size = 8 * (uint64_t)get_layout(session)->size, *store = session->buffer;
    uint64_t counter = BIT(session->events[0].counter);
    /* pmu_arm_pass() has set the bits that enable load latency, if the event needs them. */
    session->enable_bits = counter | (msr_get_value(MSR_PEBS_ENABLE) & counter << 32);
    store[DS_BASE] = store[DS_INDEX] = RECORDS_ADDRESS;
    store[DS_THRESHOLD] = RECORDS_ADDRESS + record_size;
    store[DS_MAXIMUM] = RECORDS_ADDRESS + RECORD_CAPACITY * record_size;
    bool has_memory_info = session->core->is_adaptive && session->kind == PRECISE_LOADS;
    return precise_override_msr(session, MSR_PEBS_ENABLE, UINT64_MAX, 0) &&
           precise_override_msr(session, IA32_DS_AREA, UINT64_MAX, OVERFLOW_PAGE_ADDRESS) &&
           (!has_memory_info ||
            precise_override_msr(session, MSR_PEBS_DATA_CFG, UINT64_MAX, DATA_CFG_MEMORY_INFO));
}

/* The counters must be stopped while the debug store or MSR_PEBS_ENABLE changes. */
static void acknowledge_pebs(struct precise_session *session)
{
    struct pmu *pmu = session->pmu;
    counter_set_enabled(pmu, pmu->state.watchdog);
    ((volatile uint64_t *)session->buffer)[DS_INDEX] = RECORDS_ADDRESS;
    counter_clear_status(pmu, BIT(session->events[0].counter) | STATUS_DS_BUFFER);
}

/* Firmware's page tables lack the debug store, so PEBS is on only in a critical section. */
static void set_pebs_period(struct precise_session *session, uint64_t period)
{
    struct pmu *pmu = session->pmu;
    uint64_t count = period ? MIN(MAX(period, MIN_PERIOD), PMU_MAX_PERIOD) : 0;
    counter_write_value(pmu, session->events[0].counter, -count);
    if (session->is_enabled != (period > 0))
        msr_write(MSR_PEBS_ENABLE, period ? session->enable_bits : 0);
    session->is_enabled = period > 0;
    counter_set_enabled(pmu, pmu->state.armed | pmu->state.watchdog);
}

static bool read_pebs(struct precise_session *session, struct precise_sample *sample,
                      uint64_t *skid)
{
    const volatile uint64_t *store = session->buffer, *record = store + DS_RECORDS;
    const struct record_layout *layout = get_layout(session);
    const struct pebs_core *core = session->core;
    if (store[DS_INDEX] < store[DS_THRESHOLD])
        return false;
    if (!pmu_has_overflowed(session->pmu, &session->events[0], skid))
        *skid = 0;
    sample->pc = record[layout->eventing_ip];
    sample->is_load = session->kind == PRECISE_LOADS;
    if (sample->is_load)
        sample->load = (struct load_sample){
            .address = record[layout->data_address],
            .source = core->sources[record[layout->data_source] & DATA_SOURCE_ENCODING],
            .latency = (uint32_t)FIELD_GET(core->latency_mask, record[layout->latency]),
            .missed_tlb = record[layout->data_source] & core->tlb_miss_mask,
        };
    return true;
}

const struct precise_driver pebs_driver = {plan_pebs, arm_pebs, acknowledge_pebs, set_pebs_period,
                                           read_pebs};
