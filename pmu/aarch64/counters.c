/* Acquires, arms and restores the PMUv3 counters. */
#include "pmu/aarch64/pmuv3.h"

#define PMUSERENR_CR BIT(2)
#define PMUSERENR_ER BIT(3)

#define MDCR_HPMN GENMASK(4, 0)
#define MDCR_TPMCR BIT(5)
#define MDCR_TPM BIT(6)
#define MDCR_HPMD BIT(17)
#define MDCR_HCCD BIT(23)

/* Converts the mask `counters` to the bit layout of PMCNTENSET_EL0. */
static uint64_t get_enable_bits(uint64_t counters)
{
    return (counters & PMU_PROGRAMMABLE) |
           (counters & BIT(CYCLE_COUNTER) ? BIT(CYCLE_COUNTER_INDEX) : 0);
}

/* Selects `counter` in PMSELR_EL0 if necessary, and returns its event type register. */
static enum sysreg select_type_register(uint64_t counter)
{
    if (counter == CYCLE_COUNTER)
        return PMCCFILTR_EL0;
    sysreg_write(PMSELR_EL0, counter);
    return PMXEVTYPER_EL0;
}

enum sysreg pmuv3_select_value_register(uint64_t counter)
{
    return select_type_register(counter) == PMCCFILTR_EL0 ? PMCCNTR_EL0 : PMXEVCNTR_EL0;
}

/*
 * Sets a SET/CLR register pair to `bits`. In enum sysreg, the CLR register follows `set_register`.
 */
static void write_flags(enum sysreg set_register, uint64_t bits)
{
    sysreg_write(set_register + 1, ~bits & UINT32_MAX);
    sysreg_write(set_register, bits);
}

/* PMCR_EL0 comes first, so that it is restored last. */
static const enum sysreg saved_registers[] = {PMCR_EL0,     PMCNTENSET_EL0, PMINTENSET_EL1,
                                              PMOVSSET_EL0, PMUSERENR_EL0,  PMSELR_EL0};

static void save_register(struct msr_undo_log *undo_log, enum sysreg name)
{
    undo_log->entries[undo_log->count++] = (struct register_write){name, sysreg_read(name)};
}

static void restore_registers(struct msr_undo_log *undo_log)
{
    while (undo_log->count > 0) {
        struct register_write entry = undo_log->entries[--undo_log->count];
        if (entry.index == PMCNTENSET_EL0 || entry.index == PMINTENSET_EL1 ||
            entry.index == PMOVSSET_EL0)
            write_flags(entry.index, entry.value);
        else
            sysreg_write(entry.index, entry.value);
    }
}

/* Counters from HPMN upwards would be hidden from kernels, which run below EL2. */
static void allow_lower_levels(struct pmu *pmu)
{
    save_register(&pmu->state.acquire_log, MDCR_EL2);
    uint64_t restrictions = MDCR_HPMN | MDCR_TPMCR | MDCR_TPM | MDCR_HPMD | MDCR_HCCD;
    sysreg_write(MDCR_EL2, (sysreg_read(MDCR_EL2) & ~restrictions) |
                               count_set_bits(pmu->present & PMU_PROGRAMMABLE));
}

/*
 * All counters are acquired: the enable bits are UNKNOWN at reset, so they do not indicate firmware
 * use.
 */
void pmu_acquire(struct pmu *pmu)
{
    struct pmu_state *state = &pmu->state;
    if (!pmu->driver)
        return;
    state->owned = pmu->present;
    if (get_exception_level() == 2)
        allow_lower_levels(pmu);
    for (size_t i = 0; i < ARRAY_SIZE(saved_registers); i++)
        save_register(&state->acquire_log, saved_registers[i]);
    write_flags(PMCNTENSET_EL0, 0);
    write_flags(PMINTENSET_EL1, 0);
    EACH_COUNTER (counter, state->owned) {
        state->saved[counter].control = sysreg_read(select_type_register(counter));
        state->saved[counter].value = sysreg_read(pmuv3_select_value_register(counter));
    }
}

void pmu_release(struct pmu *pmu)
{
    struct pmu_state *state = &pmu->state;
    pmu_disarm_pass(pmu);
    EACH_COUNTER (counter, state->owned) {
        sysreg_write(select_type_register(counter), state->saved[counter].control);
        sysreg_write(pmuv3_select_value_register(counter), state->saved[counter].value);
    }
    restore_registers(&state->acquire_log);
    state->owned = 0;
}

static uint64_t get_expected_pmcr(const struct pmu *pmu)
{
    return PMCR_E | PMCR_LC | (pmu->width == 64 ? PMCR_LP : 0);
}

/*
 * Zeroes the armed counters, so that an overflow flag means that one run was too long. Then sets
 * PMCNTENSET to `enabled`.
 *
 * KVM creates a perf event for each write to a counter, and Linux gives the host's cycle counter to
 * the oldest enabled event that counts cycles. Anywhere else, the 64 bits of the guest's cycle
 * counter can take two host counters. So it is written first, while no counter is enabled.
 */
static void restart_counters(const struct pmu *pmu, uint64_t enabled)
{
    sysreg_write(PMCNTENCLR_EL0, UINT32_MAX);
    if (pmu->state.armed & BIT(CYCLE_COUNTER))
        sysreg_write(PMCCNTR_EL0, 0);
    EACH_COUNTER (counter, pmu->state.armed & PMU_PROGRAMMABLE)
        sysreg_write(pmuv3_select_value_register(counter), 0);
    write_flags(PMOVSSET_EL0, 0);
    write_flags(PMINTENSET_EL1, 0);
    sysreg_write(PMUSERENR_EL0, PMUSERENR_CR | PMUSERENR_ER);
    sysreg_write(PMCNTENSET_EL0, enabled);
}

static void arm_event(struct pmu *pmu, struct event *event)
{
    bool is_cycles = event->counter == CYCLE_COUNTER;
    uint64_t type = event->encodings[0].select & ~(is_cycles ? PMEVTYPER_EVTCOUNT : 0);
    sysreg_write(select_type_register(event->counter), type);
    /* Without EL2, NSH may read as 0. */
    pmu->state.controls[event->counter] = sysreg_read(select_type_register(event->counter));
    pmu->state.armed |= BIT(event->counter);
    event->probe = (struct probe){PROBE_COUNTER, is_cycles ? CYCLE_COUNTER_INDEX : event->counter,
                                  GENMASK((is_cycles ? pmu->fixed_width : pmu->width) - 1, 0)};
}

void pmu_arm_pass(struct pmu *pmu, struct event *events, size_t count, unsigned pass)
{
    pmu->state.overflowed = 0;
    for (size_t i = 0; i < count; i++)
        if (events[i].kind == EVENT_COUNTER && event_is_in_pass(&events[i], pass))
            arm_event(pmu, &events[i]);
    if (!pmu->state.armed)
        return;
    restart_counters(pmu, get_enable_bits(pmu->state.armed));
    sysreg_write(PMCR_EL0, get_expected_pmcr(pmu));
}

void pmu_disarm_pass(struct pmu *pmu)
{
    if (pmu->state.owned)
        write_flags(PMCNTENSET_EL0, 0);
    pmu->state.armed = 0;
}

bool pmu_verify_counters(struct pmu *pmu, bool disable_changed)
{
    struct pmu_state *state = &pmu->state;
    if (!state->armed)
        return true;
    uint64_t enabled = sysreg_read(PMCNTENSET_EL0), changed = 0;
    EACH_COUNTER (counter, state->armed)
        if (!(enabled & get_enable_bits(BIT(counter))) ||
            sysreg_read(select_type_register(counter)) != state->controls[counter])
            changed |= BIT(counter);
    EACH_COUNTER (counter, disable_changed ? changed : 0)
        pmu_disable_counter(pmu, (unsigned)counter, "reprogrammed by firmware");
    state->overflowed |= sysreg_read(PMOVSSET_EL0) & state->armed & PMU_PROGRAMMABLE;
    restart_counters(pmu, enabled);
    return !changed && (sysreg_read(PMCR_EL0) & GENMASK(7, 0)) == get_expected_pmcr(pmu);
}

/* No event counts interrupts to the secure world, Arm's equivalent of SMIs. */
bool pmu_get_smi_probe(struct pmu *, struct probe *)
{
    return false;
}

/* The watchdog uses a timer: every core has one, and a counter's interrupt has the same route. */
bool pmu_reserve_watchdog(struct pmu *, bool)
{
    return false;
}

void pmu_set_watchdog(struct pmu *, uint64_t)
{
}
