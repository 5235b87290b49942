/* Models rdpmc, and the faults that it times. A fault occurs just before the counter is read. */
#include "sim/model/msr.h"

/* Durations, in instructions. */
enum { MIN_SMI_LENGTH = 2000, THROTTLE_STALL = 3000, RATIO_CHANGE = 200 };

enum { INTEL_LLC_MISSES = 0x412e, AMD_RETIRED_OPS = 0xc1 };

/* Intervals are uniform from 0.5 to 1.5 times `mean`, so that no periodic pattern avoids them. */
static uint64_t choose_next_read(struct sim_core *core, uint64_t mean)
{
    if (!mean)
        return 0;
    uint64_t interval = mean - mean / 2 + sim_next_random(core) % (mean / 2 * 2 + 1);
    return core->disturbances.read_count + interval;
}

void sim_plan_disturbances(struct sim_core *core)
{
    core->disturbances.next_smi = choose_next_read(core, core->options->smi_interval);
    core->disturbances.next_nmi = choose_next_read(core, core->options->nmi_interval);
    core->disturbances.next_throttle = choose_next_read(core, core->options->throttle_interval);
    core->disturbances.next_ratio = choose_next_read(core, core->options->ratio_interval);
}

static bool check_due(struct sim_core *core, uint64_t *next, uint64_t mean)
{
    if (core->disturbances.read_count != *next)
        return false;
    *next = choose_next_read(core, mean);
    return true;
}

/* A KVM guest loses only time, since its counters stop while the host runs. */
static void inject_smi(struct sim_core *core, enum sim_ring ring)
{
    uint64_t length = MIN_SMI_LENGTH + sim_next_random(core) % MIN_SMI_LENGTH;
    bool is_guest = sim_is_kvm(core->cpu);
    if (!is_guest) {
        core->smi_count++;
        sim_count_source(core, SIM_SMIS, 1, ring);
    }
    if (is_guest || core->debugctl & DEBUGCTL_FREEZE_WHILE_SMM)
        sim_advance_time(core, length);
    else
        sim_run_instructions(core, length, SIM_KERNEL);
    /* RSM sets the enable bits, whatever they were before the SMI. */
    if (core->debugctl & DEBUGCTL_FREEZE_WHILE_SMM) {
        sim_sync_counters(core, core->cpu->counters);
        core->global_control |= core->cpu->counters;
    }
}

static void log_throttling(struct sim_core *core, uint32_t address)
{
    const struct sim_msr *status = sim_msr_find(core, address);
    if (status)
        *status->storage |= THERM_STATUS_LOG;
}

/* The core does no work, and its clock runs at half speed. */
static void inject_throttling(struct sim_core *core, enum sim_ring ring)
{
    sim_advance_time(core, THROTTLE_STALL);
    core->aperf -= THROTTLE_STALL * core->scenario.named[SIM_NAMED_APERF] / SIM_ONE / 2;
    sim_count_source(core, SIM_CYCLES, THROTTLE_STALL / 2, ring);
    sim_count_source(core, SIM_OTHER_CLOCK, THROTTLE_STALL, ring);
    log_throttling(core, IA32_THERM_STATUS);
    log_throttling(core, IA32_PACKAGE_THERM_STATUS);
}

/* The core halts while its clock settles. */
static void set_slow_clock(struct sim_core *core, bool slow)
{
    sim_sync_counters(core, core->cpu->counters);
    core->disturbances.slow_clock = slow;
    core->time += RATIO_CHANGE * SIM_TSC_RATE;
}

static void steal_counters(struct sim_core *core)
{
    uint64_t event = sim_is_amd(core->cpu) ? AMD_RETIRED_OPS : INTEL_LLC_MISSES;
    sim_sync_counters(core, core->options->steal);
    SIM_EACH (counter, core->options->steal)
        sim_program_as_firmware(core, counter, event, FIXED_USR | FIXED_PMI);
    core->audit.stolen = core->options->steal;
}

static void inject_disturbances(struct sim_core *core, enum sim_ring ring)
{
    const struct sim_options *options = core->options;
    struct sim_disturbances *state = &core->disturbances;
    if (options->steal && state->read_count == options->steal_at)
        steal_counters(core);
    if (++state->read_count == options->reset_at)
        core->requests |= SIM_RESET;
    if (state->read_count == options->host_perf_at)
        sim_schedule_host_counters(core);
    if (check_due(core, &state->next_smi, options->smi_interval))
        inject_smi(core, ring);
    if (check_due(core, &state->next_nmi, options->nmi_interval))
        core->requests |= SIM_RAISE_NMI;
    if (check_due(core, &state->next_throttle, options->throttle_interval))
        inject_throttling(core, ring);
    if (state->read_count == state->slow_until)
        set_slow_clock(core, false);
    if (check_due(core, &state->next_ratio, options->ratio_interval)) {
        set_slow_clock(core, true);
        state->slow_until = state->read_count + options->ratio_interval / 8 + 1;
    }
}

/*
 * Reads of a running counter come in pairs, one each side of a window. Between windows any amount
 * of time may pass, so that is when a counter may jump and the cycle rate may change.
 */
static void track_windows(struct sim_core *core, uint64_t counter)
{
    struct sim_disturbances *state = &core->disturbances;
    if (!(sim_get_running(core) & BIT(counter)))
        return;
    if (core->options->peaks && !(state->in_window & sim_get_running(core))) {
        sim_sync_counters(core, core->cpu->counters);
        state->high_peak = sim_next_random(core) & 1;
    }
    state->in_window ^= BIT(counter);

    uint64_t exempt =
        core->sets.interrupting | core->sets.precise | core->audit.firmware | core->options->dead;
    exempt |= core->global_control & GLOBAL_METRICS ? BIT(SIM_FIXED(3)) : 0;
    if (core->options->wrap && state->in_window & ~exempt & BIT(counter)) {
        sim_sync_counters(core, BIT(counter));
        core->counters[counter].value = BIT(core->width) - 1;
    }
}

/* Returns the counter that the rdpmc index `index` selects, or SIM_COUNTERS if there is none. */
static uint64_t decode_rdpmc_index(const struct sim_cpu *cpu, uint32_t index)
{
    uint64_t number = index & ~RDPMC_FIXED;
    uint64_t counter = index & RDPMC_FIXED ? SIM_FIXED(number) : number;
    return number < SIM_FIXED(0) && cpu->counters & BIT(counter) ? counter : SIM_COUNTERS;
}

bool sim_rdpmc(struct sim_core *core, uint32_t index, enum sim_ring ring, uint64_t *value)
{
    bool is_metrics = index == RDPMC_METRICS && sim_has_trait(core->cpu, SIM_METRICS);
    uint64_t counter = decode_rdpmc_index(core->cpu, index);
    if (!is_metrics && counter == SIM_COUNTERS)
        return false;
    inject_disturbances(core, ring);
    if (is_metrics)
        return sim_rdmsr(core, MSR_PERF_METRICS, value);
    track_windows(core, counter);
    sim_add_jitter(core, counter);
    sim_charge_exit(core);
    *value = sim_read_counter(core, counter);
    sim_count_emulated_instruction(core);
    return true;
}
