/* PERF_METRICS: each byte is one top-down category's fraction of fixed counter 3's slots. */
#include "pmu/x86_64/counter.h"
#include "pmu/x86_64/intel.h"

#define LEVEL_1_METRIC_COUNT 4

/* IA32_PERF_CAPABILITIES omits it on Alder and Meteor Lake, so intel_arm_perf_metric() tests it. */
bool intel_has_perf_metric(const struct pmu *pmu, unsigned byte)
{
    bool level_1_only = INTEL_MODEL_IN(&pmu->cpu, 0x6a, 0x6c, 0x7d, 0x7e, 0x8c, 0x8d, 0x9d, 0xa7);
    return pmu->present & FIXED_COUNTER(FIXED_SLOTS) &&
           (byte < LEVEL_1_METRIC_COUNT || !level_1_only);
}

bool intel_arm_perf_metric(struct pmu *pmu, struct event *event)
{
    uint64_t value;
    event->perf_metrics_probe = (struct probe){PROBE_COUNTER, RDPMC_METRICS, UINT64_MAX};
    if (!pmu->state.perf_metrics_enabled && msr_read(MSR_PERF_METRICS, &value) &&
        msr_update_bits(IA32_PERF_GLOBAL_CTRL, GLOBAL_EN_PERF_METRICS, UINT64_MAX)) {
        pmu->state.perf_metrics_enabled = true;
        /* A hypervisor may ignore the write. */
        if (!(counter_get_enabled(pmu) & GLOBAL_EN_PERF_METRICS))
            intel_disarm_perf_metrics(pmu);
    }
    return pmu->state.perf_metrics_enabled ||
           event_reject(event, "this %s has no PERF_METRICS register", CORE_NOUN(pmu));
}

void intel_disarm_perf_metrics(struct pmu *pmu)
{
    if (pmu->state.perf_metrics_enabled)
        msr_update_bits(IA32_PERF_GLOBAL_CTRL, GLOBAL_EN_PERF_METRICS, pmu->state.saved_enabled);
    pmu->state.perf_metrics_enabled = false;
}
