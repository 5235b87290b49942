/*
 * KVM backs each running guest counter with a pinned perf event on its host. An event that finds no
 * host counter stops, with no sign in the guest's registers, until the guest programs it again.
 */
#include "sim/model/msr.h"

enum { FIXED_INSTRUCTIONS = 0, FIXED_CYCLES = 1 };

struct host_pool {
    uint64_t programmable_count;
    uint64_t fixed_counters;
};

/* On Intel the NMI watchdog takes the fixed counter for cycles. */
static struct host_pool get_free_counters(const struct sim_core *core)
{
    const struct sim_options *options = core->options;
    struct host_pool pool = {.fixed_counters = core->cpu->counters & ~SIM_PROGRAMMABLE};
    SIM_EACH (counter, core->cpu->counters & SIM_PROGRAMMABLE)
        pool.programmable_count = counter + 1;
    uint64_t reads = core->disturbances.read_count;
    bool is_contended = reads >= options->host_perf_at &&
                        (!options->host_perf_end || reads < options->host_perf_end);
    uint64_t taken_count = is_contended ? options->host_perf : 0;
    if (!options->no_watchdog) {
        taken_count += !pool.fixed_counters;
        pool.fixed_counters &= ~BIT(SIM_FIXED(FIXED_CYCLES));
    }
    pool.programmable_count -= MIN(taken_count, pool.programmable_count);
    return pool;
}

bool sim_is_instruction_counter(const struct sim_core *core, uint64_t counter)
{
    if (counter >= SIM_FIXED(0))
        return counter == SIM_FIXED(FIXED_INSTRUCTIONS);
    return (core->counters[counter].select & ~EVTSEL_NOT_CONFIG) == INSTRUCTIONS;
}

/* Returns false if the event filter denies the event of `counter`, or `pool` cannot hold it. */
static bool allocate_counter(const struct sim_core *core, uint64_t counter, struct host_pool *pool)
{
    bool is_fixed = counter >= SIM_FIXED(0);
    uint64_t number =
        is_fixed ? 0 : sim_get_event_number(core->cpu, core->counters[counter].select);
    if (number && number == core->options->filtered_event)
        return false;
    uint64_t fixed_equivalent = is_fixed ? BIT(counter) : 0;
    if (sim_is_instruction_counter(core, counter))
        fixed_equivalent = BIT(SIM_FIXED(FIXED_INSTRUCTIONS));
    if (pool->fixed_counters & fixed_equivalent) {
        pool->fixed_counters &= ~fixed_equivalent;
        return true;
    }
    /* The host merges a pair of its own for the FLOPs event. */
    uint64_t needed_count = sim_is_amd(core->cpu) && number == AMD_FLOPS ? 2 : 1;
    if (pool->programmable_count < needed_count)
        return false;
    pool->programmable_count -= needed_count;
    return true;
}

void sim_schedule_host_counters(struct sim_core *core)
{
    if (!sim_is_kvm(core->cpu))
        return;
    sim_sync_counters(core, core->cpu->counters);
    struct sim_counter_sets *sets = &core->sets;
    uint64_t enabled = sim_get_running(core) | sets->merge;
    sets->stalled &= enabled;
    struct host_pool pool = get_free_counters(core);
    /* Older events keep their host counters. */
    const uint64_t by_age[] = {enabled & sets->scheduled, enabled & ~sets->scheduled};
    for (size_t age = 0; age < ARRAY_SIZE(by_age); age++)
        SIM_EACH (counter, by_age[age] & ~sets->stalled)
            if (!allocate_counter(core, counter, &pool))
                sets->stalled |= BIT(counter);
    sets->scheduled = enabled & ~sets->stalled;
}

void sim_count_emulated_instruction(struct sim_core *core)
{
    SIM_EACH (counter, core->sets.stalled)
        core->counters[counter].value += sim_is_instruction_counter(core, counter);
}
