/* Acquires the PMU in any initial state, and restores that state on release. */
#include "lib/libc.h"
#include "pmu/x86_64/counter.h"
#include "pmu/x86_64/intel.h"

#define DEBUGCTL_FREEZE_WHILE_SMM BIT(14)
#define CAPABILITY_SMM_FREEZE BIT(12)
#define CAPABILITY_FW_WRITE BIT(13)

#define TEST_PATTERN 0xffff

static bool is_counting(uint64_t counter, uint64_t control, uint64_t enabled)
{
    uint64_t enable_bits = counter < PMU_FIRST_FIXED ? EVTSEL_EN : FIXED_CTRL_OS | FIXED_CTRL_USR;
    return (control & enable_bits) && (enabled & BIT(counter));
}

/* A write that does not fault proves nothing, since hypervisors and emulators ignore some. */
static bool can_read_back(const struct pmu *pmu, uint64_t counter, uint64_t saved_value)
{
    uint64_t pattern = MAX(~saved_value & TEST_PATTERN, 1), value;
    return counter_write_value(pmu, counter, pattern) && counter_read_value(pmu, counter, &value) &&
           value == pattern;
}

/* Saves the registers of `counter`. Returns null if it is usable, and otherwise the reason. */
static const char *acquire_counter(struct pmu *pmu, uint64_t counter)
{
    struct pmu_state *state = &pmu->state;
    uint64_t *control = &state->saved[counter].control;
    uint64_t *value = &state->saved[counter].value;
    if (!counter_read_control(pmu, counter, control) || !counter_read_value(pmu, counter, value))
        return "the counter's MSRs do not exist";
    if (is_counting(counter, *control, state->saved_enabled)) {
        state->firmware_owned |= BIT(counter);
        /* No other counter counts ref-cycles, and reading this one does not affect firmware. */
        if (BIT(counter) != FIXED_COUNTER(FIXED_REF_CYCLES) ||
            *control != (FIXED_CTRL_OS | FIXED_CTRL_USR))
            return "in use by firmware";
        state->read_only |= BIT(counter);
        state->controls[counter] = *control;
        return nullptr;
    }
    if (!counter_write_control(pmu, counter, 0) || !can_read_back(pmu, counter, *value)) {
        counter_write_value(pmu, counter, *value);
        counter_write_control(pmu, counter, *control);
        return "a written value does not read back";
    }
    state->owned |= BIT(counter);
    return nullptr;
}

/* Disables PEBS and freezing on a PMI, and makes the counters freeze in SMM if they can. */
static void prepare_intel_pmu(struct pmu *pmu, uint64_t capabilities)
{
    struct pmu_state *state = &pmu->state;
    uint64_t value;
    if (msr_read(IA32_DEBUGCTL, &value)) {
        uint64_t debugctl = value & ~DEBUGCTL_FREEZE_PERFMON_ON_PMI;
        if (debugctl != value)
            undo_log_write_msr(&state->acquire_log, IA32_DEBUGCTL, debugctl);
        debugctl |= DEBUGCTL_FREEZE_WHILE_SMM;
        if ((capabilities & CAPABILITY_SMM_FREEZE) &&
            undo_log_write_msr(&state->acquire_log, IA32_DEBUGCTL, debugctl) &&
            msr_read(IA32_DEBUGCTL, &value))
            state->freezes_in_smm = value & DEBUGCTL_FREEZE_WHILE_SMM;
    }
    if (msr_read(MSR_PEBS_ENABLE, &value) && (value & state->owned))
        undo_log_write_msr(&state->acquire_log, MSR_PEBS_ENABLE, value & ~state->owned);
    /* An earlier version could not set the buffer's flag again. */
    uint64_t stale = pmu->version >= 4 && !state->firmware_owned ? STATUS_DS_BUFFER : 0;
    counter_clear_status(pmu, state->saved_status & (STATUS_CTR_FRZ | stale));
}

void pmu_acquire(struct pmu *pmu)
{
    struct pmu_state *state = &pmu->state;
    if (!pmu->driver)
        return;
    bool is_intel = pmu->driver == &intel_driver;
    uint64_t capabilities = intel_read_capabilities(pmu);
    memset(state, 0, sizeof(*state));
    state->full_width = !is_intel || pmu->version >= 6 || (capabilities & CAPABILITY_FW_WRITE);
    state->saved_enabled = counter_get_enabled(pmu);
    state->saved_status = counter_read_status(pmu);

    EACH_COUNTER (counter, pmu->usable) {
        const char *reason = acquire_counter(pmu, counter);
        if (reason)
            pmu_disable_counter(pmu, (unsigned)counter, reason);
    }
    if (!state->owned && !state->firmware_owned)
        pmu_mark_missing(pmu);
    counter_set_enabled(pmu, 0);
    if (is_intel && state->owned)
        prepare_intel_pmu(pmu, capabilities);
}

void pmu_release(struct pmu *pmu)
{
    struct pmu_state *state = &pmu->state;
    pmu_reserve_watchdog(pmu, false);
    pmu_disarm_pass(pmu);
    EACH_COUNTER (counter, state->owned) {
        counter_write_value(pmu, counter, state->saved[counter].value);
        counter_write_control(pmu, counter, state->saved[counter].control);
    }
    if (state->owned) {
        uint64_t changed = (counter_read_status(pmu) ^ state->saved_status) &
                           (state->owned | STATUS_LBR_FRZ | STATUS_CTR_FRZ | STATUS_DS_BUFFER);
        counter_clear_status(pmu, changed & ~state->saved_status);
        counter_set_status(pmu, changed & state->saved_status);
    }
    undo_log_roll_back(&state->acquire_log);
    counter_set_enabled(pmu, state->saved_enabled);
    state->owned = 0;
}
