#include "pmu/overflow.h"

#include "pmu/x86_64/counter.h"
#include "pmu/x86_64/intel.h"

#define MERGE_HIGH_BITS GENMASK(15, 0)
#define INST_RETIRED_ALL 0x01c0

const char *pmu_check_overflow_support(const struct pmu *pmu, const struct event *event)
{
    if (pmu->state.read_only & BIT(event->counter))
        return "firmware is using the event's counter, so it cannot be made to overflow";
    /* PEBS is on for its counter, and would write a record to a buffer that does not exist. */
    if (event->encodings[event->encoding_index].extra_msr == MSR_PEBS_LD_LAT)
        return "load-latency events can be sampled only with --precise or --memory-access";
    return nullptr;
}

/*
 * For INST_RETIRED.ALL, errata HSW11 and BDM11 need a period of at least 100, and BDM55 a multiple
 * of 64.
 */
static uint64_t adjust_period(const struct pmu *pmu, const struct event *event, uint64_t period)
{
    period = MIN(period, PMU_MAX_PERIOD);
    if ((event->encodings[event->encoding_index].select & EVTSEL_CODE) != INST_RETIRED_ALL)
        return period;
    bool is_broadwell = INTEL_MODEL_IN(&pmu->cpu, 0x3d, 0x47, 0x4f, 0x56);
    return MAX(period, 128) & ~(is_broadwell ? GENMASK(5, 0) : 0);
}

void pmu_clear_overflow(const struct pmu *pmu, const struct event *event)
{
    counter_clear_status(pmu, BIT(event->counter));
}

void pmu_set_overflow_period(struct pmu *pmu, const struct event *event, uint64_t period)
{
    unsigned counter = event->counter;
    uint64_t interrupt = counter < PMU_FIRST_FIXED ? EVTSEL_INT : FIXED_CTRL_PMI;
    uint64_t control = (pmu->state.controls[counter] & ~interrupt) | (period ? interrupt : 0);
    if (control != pmu->state.controls[counter])
        counter_write_control(pmu, counter, control);
    if (event->paired)
        counter_write_value(pmu, counter + 1, period ? MERGE_HIGH_BITS : 0);
    counter_write_value(pmu, counter, period ? -adjust_period(pmu, event, period) : 0);
}

/* Tests the sign of the count, since not every PMU has a status register. */
bool pmu_has_overflowed(const struct pmu *pmu, const struct event *event, uint64_t *excess)
{
    return counter_read_value(pmu, event->counter, excess) &&
           *excess <= counter_get_mask(pmu, event->counter) / 2;
}

const char *pmu_check_freeze_support(const struct pmu *pmu, uint64_t *counters)
{
    if (pmu->driver != &intel_driver || pmu->version < 2)
        return "only Intel's counters freeze";
    if (pmu->state.watchdog || pmu->state.firmware_owned)
        return "a freeze would also stop a counter that firmware or the watchdog is using";
    /*
     * Counter 0 of Alder Lake and counter 1 of versions 3 and 4, from Ivy Bridge, are reported to
     * freeze at a different time from the rest.
     */
    *counters = pmu->usable;
    if (INTEL_MODEL_IN(&pmu->cpu, 0x97))
        *counters &= ~BIT(0);
    if (pmu->version <= 4 && pmu->version >= 3 && pmu->cpu.model >= 0x3a)
        *counters &= ~BIT(1);
    return nullptr;
}

bool pmu_enable_freeze(struct pmu *pmu, struct register_write *start)
{
    uint64_t value;
    *start = (struct register_write){IA32_PERF_GLOBAL_CTRL, counter_get_enabled(pmu)};
    return msr_read(IA32_DEBUGCTL, &value) &&
           undo_log_write_msr(&pmu->state.pass_log, IA32_DEBUGCTL,
                              value | DEBUGCTL_FREEZE_PERFMON_ON_PMI);
}

/* From version 4 a freeze is a status bit. Before, it clears the global control. */
void pmu_set_freeze_period(struct pmu *pmu, const struct event *event, uint64_t period)
{
    msr_write(IA32_PERF_GLOBAL_CTRL, 0);
    pmu_clear_overflow(pmu, event);
    pmu_set_overflow_period(pmu, event, period);
    counter_clear_status(pmu, pmu->version >= 4 ? STATUS_CTR_FRZ : 0);
}

uint64_t pmu_read_smi_count(const struct pmu *pmu)
{
    struct probe probe;
    uint64_t count;
    bool ok = register_get_smi_probe(pmu, &probe) && msr_read((uint32_t)probe.index, &count);
    return ok ? count : 0;
}

void pmu_disable_freeze(struct pmu *pmu, const struct event *event, struct register_write start)
{
    pmu_set_freeze_period(pmu, event, 0);
    msr_write(start.index, start.value);
}
