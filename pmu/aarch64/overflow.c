#include "pmu/overflow.h"

#include "pmu/aarch64/pmuv3.h"

const char *pmu_check_overflow_support(const struct pmu *, const struct event *)
{
    return nullptr;
}

/*
 * QEMU 7.2 checks for an overflow of INST_RETIRED one instruction too early, and never again. A
 * spare counter that overflows slightly later makes it check once more.
 */
static void force_qemu_overflow_check(const struct pmu *pmu, const struct event *event,
                                      uint64_t period)
{
    uint64_t spare = pmu->usable & ~pmu->state.armed & PMU_PROGRAMMABLE;
    uint64_t select = event->encodings[0].select;
    if (!pmu->cpu.is_emulated || !spare || FIELD_GET(PMEVTYPER_EVTCOUNT, select) != INST_RETIRED)
        return;
    sysreg_write(PMSELR_EL0, get_lowest_bit(spare));
    sysreg_write(PMXEVTYPER_EL0, select);
    sysreg_write(period ? PMCNTENSET_EL0 : PMCNTENCLR_EL0, BIT(get_lowest_bit(spare)));
    sysreg_write(PMXEVCNTR_EL0, -period);
}

void pmu_clear_overflow(const struct pmu *, const struct event *event)
{
    sysreg_write(PMOVSCLR_EL0, BIT(event->probe.index));
}

void pmu_set_overflow_period(struct pmu *pmu, const struct event *event, uint64_t period)
{
    uint64_t flag = BIT(event->probe.index);
    period = MIN(period, PMU_MAX_PERIOD);
    sysreg_write(period ? PMINTENSET_EL1 : PMINTENCLR_EL1, flag);
    sysreg_write(pmuv3_select_value_register(event->counter), -period & event->probe.mask);
    force_qemu_overflow_check(pmu, event, period);
}

bool pmu_has_overflowed(const struct pmu *, const struct event *event, uint64_t *excess)
{
    *excess = sysreg_read(pmuv3_select_value_register(event->counter)) & event->probe.mask;
    return sysreg_read(PMOVSSET_EL0) & BIT(event->probe.index);
}

const char *pmu_check_freeze_support(const struct pmu *, uint64_t *counters)
{
    *counters = 0;
    return "only Intel's counters freeze";
}

bool pmu_enable_freeze(struct pmu *, struct register_write *)
{
    return false;
}

void pmu_set_freeze_period(struct pmu *, const struct event *, uint64_t)
{
}

void pmu_disable_freeze(struct pmu *, const struct event *, struct register_write)
{
}

uint64_t pmu_read_smi_count(const struct pmu *)
{
    return 0;
}
