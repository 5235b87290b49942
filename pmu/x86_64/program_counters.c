/* Starts, verifies and stops the counters of one pass, and the watchdog's counter. */
#include "lib/libc.h"
#include "pmu/x86_64/counter.h"
#include "pmu/x86_64/intel.h"

#define AMD_MERGE (AMD_EVENT(AMD_MERGE_EVENT) | EVTSEL_EN)
#define AMD_SMI_RECEIVED AMD_EVENT(0x02b)
#define PEBS_ENABLE_LOAD_LATENCY(counter) BIT(32 + (counter))

/* Returns the control value that makes `counter` count the event select value `select`. */
static uint64_t make_control(uint64_t counter, uint64_t select)
{
    if (counter < PMU_FIRST_FIXED)
        return select | EVTSEL_EN;
    return (select & EVTSEL_OS ? FIXED_CTRL_OS : 0) | (select & EVTSEL_USR ? FIXED_CTRL_USR : 0) |
           (select & EVTSEL_ANY ? FIXED_CTRL_ANY : 0) | (select & EVTSEL_INT ? FIXED_CTRL_PMI : 0);
}

static bool start_counter(struct pmu *pmu, uint64_t counter, uint64_t select)
{
    uint64_t control = make_control(counter, select);
    if (!counter_write_value(pmu, counter, 0) || !counter_write_control(pmu, counter, control)) {
        counter_write_control(pmu, counter, 0);
        return false;
    }
    pmu->state.armed |= BIT(counter);
    return true;
}

/*
 * Loads are tagged for the latency threshold only while PEBS is on for the counter. No record is
 * ever written, because a counter that starts from 0 does not overflow.
 */
static void enable_load_tagging(struct pmu *pmu, unsigned counter)
{
    /* NOLINTNEXTLINE(clang-analyzer-core.BitwiseShift): no fixed counter tags loads */
    uint64_t bits = BIT(counter) | (pmu->version < 5 ? PEBS_ENABLE_LOAD_LATENCY(counter) : 0);
    uint64_t value;
    if (msr_read(MSR_PEBS_ENABLE, &value))
        undo_log_write_msr(&pmu->state.pass_log, MSR_PEBS_ENABLE, value | bits);
}

static bool write_extra_msr(struct pmu *pmu, uint32_t extra_msr, struct event *event)
{
    uint64_t value;
    if (!undo_log_write_msr(&pmu->state.pass_log, extra_msr, event->extra_value) ||
        !msr_read(extra_msr, &value) || value != event->extra_value)
        return event_reject(
            event, "cannot write 0x%lx to MSR 0x%x, which %s", event->extra_value, extra_msr,
            cpu_is_guest(&pmu->cpu) ? "the hypervisor does not pass on" : "this core rejects");
    pmu->state.extras[event->counter] = (struct register_write){extra_msr, value};
    if (extra_msr == MSR_PEBS_LD_LAT)
        enable_load_tagging(pmu, event->counter);
    return true;
}

static bool arm_counter(struct pmu *pmu, struct event *event)
{
    const struct event_encoding *encoding = &event->encodings[event->encoding_index];
    unsigned counter = event->counter;
    uint64_t needed = BIT(counter) | (event->paired ? BIT(counter) << 1 : 0);
    if (needed & pmu->usable & pmu->state.read_only) {
        event->probe = counter_get_probe(pmu, counter);
        return make_control(counter, encoding->select) == pmu->state.controls[counter] ||
               event_reject(event, "firmware runs this counter in all rings: remove the modifiers");
    }
    if (needed & ~(pmu->usable & pmu->state.owned))
        return event_reject(event, "the assigned counter has been disabled");
    if (event->alone && counter < PMU_FIRST_FIXED) {
        if ((pmu->state.firmware_owned | pmu->state.watchdog) & PMU_PROGRAMMABLE)
            return event_reject(event, "the event must count alone, and another counter cannot be "
                                       "stopped: add :alone=0 to count it anyway");
        pmu->state.has_alone_event = true;
    }
    if (event->perf_metric && !intel_arm_perf_metric(pmu, event))
        return false;
    event->probe = counter_get_probe(pmu, counter);
    if (pmu->state.armed & BIT(counter))
        return true; /* armed by an earlier event with the same encoding */
    if (encoding->extra_msr && !write_extra_msr(pmu, encoding->extra_msr, event))
        return false;
    if ((event->paired && !start_counter(pmu, counter | 1, AMD_MERGE)) ||
        !start_counter(pmu, counter, encoding->select))
        return event_reject(event, "the %s rejects the event select value 0x%lx",
                            cpu_is_guest(&pmu->cpu) ? "hypervisor" : "core", encoding->select);
    return true;
}

/*
 * Errata AAK100, AAP53 and BD53: on Nehalem and Westmere, what a counter last counted can leak into
 * its next event. Running these events for a moment clears that.
 */
static void flush_nehalem_counters(struct pmu *pmu)
{
    static const uint8_t codes[] = {0xb5, 0xd2, 0xb1, 0xb1};
    uint64_t counters = pmu->state.owned & ~pmu->state.watchdog & GENMASK(3, 0);
    EACH_COUNTER (counter, counters)
        start_counter(pmu, counter, codes[counter] | EVTSEL_RINGS);
    counter_set_enabled(pmu, counters | pmu->state.watchdog);
    pmu_disarm_pass(pmu);
}

void pmu_arm_pass(struct pmu *pmu, struct event *events, size_t count, unsigned pass)
{
    pmu_disarm_pass(pmu);
    if (intel_get_uarch(pmu) == UARCH_NEHALEM && !cpu_is_guest(&pmu->cpu))
        flush_nehalem_counters(pmu);
    for (struct event *event = events; event < events + count; event++)
        if (event_is_in_pass(event, pass) && event->kind == EVENT_COUNTER)
            arm_counter(pmu, event);
    counter_set_enabled(pmu, pmu->state.armed | pmu->state.watchdog);
    for (struct event *event = events; event < events + count; event++)
        if (event_is_in_pass(event, pass) && event->kind == EVENT_REGISTER)
            register_arm_event(pmu, event);
}

/* Idle counters are stopped too, since a kernel may have started them. */
void pmu_disarm_pass(struct pmu *pmu)
{
    struct pmu_state *state = &pmu->state;
    if (state->has_user_writes)
        undo_log_roll_back(&state->pass_log);
    counter_set_enabled(pmu, state->watchdog);
    intel_disarm_perf_metrics(pmu);
    EACH_COUNTER (counter, state->owned & ~state->watchdog)
        counter_write_control(pmu, counter, 0);
    undo_log_roll_back(&state->pass_log);
    memset(state->extras, 0, sizeof(state->extras));
    state->armed = 0;
    state->has_user_writes = state->has_alone_event = false;
}

static bool is_counter_unchanged(const struct pmu *pmu, uint64_t counter, uint64_t enabled)
{
    const struct pmu_state *state = &pmu->state;
    const struct register_write *extra = &state->extras[counter];
    uint64_t value;
    if (!counter_read_control(pmu, counter, &value) || value != state->controls[counter])
        return false;
    if (!((state->armed | state->read_only) & BIT(counter)))
        return true;
    return (enabled & BIT(counter)) &&
           (!extra->index || (msr_read(extra->index, &value) && value == extra->value));
}

bool pmu_verify_counters(struct pmu *pmu, bool disable_changed)
{
    struct pmu_state *state = &pmu->state;
    /* Idle counters are checked too: if firmware has taken one, no later pass may overwrite it. */
    uint64_t in_use = (state->owned & ~state->watchdog) | (state->read_only & pmu->usable);
    uint64_t watched = state->has_user_writes ? state->armed : in_use;
    uint64_t enabled = watched ? counter_get_enabled(pmu) : 0;
    uint64_t changed = 0;
    EACH_COUNTER (counter, watched)
        if (!is_counter_unchanged(pmu, counter, enabled))
            changed |= BIT(counter);
    EACH_COUNTER (counter, disable_changed ? changed : 0) {
        uint64_t control;
        pmu_disable_counter(pmu, (unsigned)counter, "reprogrammed by firmware during the run");
        state->armed &= ~BIT(counter);
        /* A counter that still has our control value stays owned, to be stopped and restored. */
        if (!counter_read_control(pmu, counter, &control) || control != state->controls[counter]) {
            state->owned &= ~BIT(counter);
            state->firmware_owned |= BIT(counter);
        }
    }
    return !changed;
}

bool pmu_get_smi_probe(struct pmu *pmu, struct probe *probe)
{
    struct pmu_state *state = &pmu->state;
    if (pmu->hardware_driver != &amd_driver)
        return register_get_smi_probe(pmu, probe);
    uint64_t spare = pmu->usable & state->owned & ~state->armed;
    if (!spare || amd_get_zen_generation(&pmu->cpu) < 2 || cpu_is_guest(&pmu->cpu) ||
        state->has_user_writes || state->has_alone_event)
        return false;
    if (!start_counter(pmu, get_highest_bit(spare), AMD_SMI_RECEIVED | EVTSEL_RINGS))
        return false;
    counter_set_enabled(pmu, state->armed | state->watchdog);
    *probe = counter_get_probe(pmu, get_highest_bit(spare));
    return true;
}

/*
 * Returns the mask of the highest counter that can count cycles, or 0 if too few would remain. On
 * Intel that is fixed counter 1, which no event requires and which may run beside a TakenAlone
 * event.
 */
static uint64_t choose_watchdog_counter(const struct pmu *pmu)
{
    struct event cycles;
    pmu_resolve_event(pmu, "cycles", &cycles);
    uint64_t counters = cycles.counters & pmu->usable & pmu->state.owned & ~pmu->state.armed;
    bool has_spare = count_set_bits(counters) >= 2 && count_set_bits(pmu->usable) >= 3;
    return has_spare ? BIT(get_highest_bit(counters)) : 0;
}

bool pmu_reserve_watchdog(struct pmu *pmu, bool reserve)
{
    struct pmu_state *state = &pmu->state;
    if (reserve && !state->watchdog) {
        state->watchdog = choose_watchdog_counter(pmu);
        if (state->watchdog)
            pmu_disable_counter(pmu, get_lowest_bit(state->watchdog), "reserved for the watchdog");
    } else if (!reserve && state->watchdog) {
        pmu_set_watchdog(pmu, 0);
        pmu->disabled_reasons[get_lowest_bit(state->watchdog)][0] = '\0';
        pmu->usable |= pmu->driver ? state->watchdog : 0;
        state->watchdog = 0;
    }
    return !reserve || state->watchdog;
}

void pmu_set_watchdog(struct pmu *pmu, uint64_t cycles)
{
    struct pmu_state *state = &pmu->state;
    if (!state->watchdog)
        return;
    unsigned counter = get_lowest_bit(state->watchdog);
    counter_write_control(pmu, counter, 0);
    counter_clear_status(pmu, state->watchdog);
    if (!cycles)
        return;
    /* A 32-bit write is sign-extended. */
    bool is_full_width = state->full_width || counter >= PMU_FIRST_FIXED;
    uint64_t max_cycles = is_full_width ? counter_get_mask(pmu, counter) >> 1 : INT32_MAX;
    uint64_t unhalted_cycles = pmu->hardware_driver == &amd_driver ? 0x76 : 0x3c;
    counter_write_value(pmu, counter, -MIN(cycles, max_cycles));
    counter_write_control(pmu, counter,
                          make_control(counter, unhalted_cycles | EVTSEL_RINGS | EVTSEL_INT));
    counter_set_enabled(pmu, state->enabled | state->watchdog);
}
