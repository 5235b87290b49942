/*
 * Advances the counters for instructions, halts and interrupts. The guest's timers keep running
 * while the hypervisor works, so a VM exit only accumulates instruction totals, and a counter is
 * synchronized with them when its value is needed.
 */
#include "sim/model/msr.h"

#define EVEN_COUNTERS 0x55555555
#define MERGE_HIGH_BITS 16
#define FREEZE_DELAY 1 /* instruction */

uint64_t sim_get_running(const struct sim_core *core)
{
    if (core->global_status & STATUS_CTR_FRZ)
        return 0;
    return (core->sets.in_ring[SIM_KERNEL] | core->sets.in_ring[SIM_USER]) &
           (core->global_control | BIT(SIM_IBS_COUNTER));
}

/* Returns the even counters whose odd neighbour holds their high bits. */
static uint64_t get_merged(const struct sim_core *core)
{
    return core->sets.merge >> 1 & EVEN_COUNTERS;
}

static bool is_counter_3_used_by_tsx(const struct sim_core *core)
{
    uint64_t flags = core->cpu->features->leaf7_edx;
    return flags & LEAF7_EDX_TSX_FORCE_ABORT && !(flags & LEAF7_EDX_RTM_ALWAYS_ABORT) &&
           !(core->tsx_force_abort & TSX_RTM_FORCE_ABORT);
}

/*
 * Returns the counters that violate a constraint. As on hardware, the only sign is a wrong count.
 */
static uint64_t get_misused(const struct sim_core *core)
{
    uint64_t programmable = sim_get_running(core) & SIM_PROGRAMMABLE & ~core->sets.auxiliary;
    bool has_several = programmable & (programmable - 1);
    return core->sets.misplaced | (core->sets.needs_merge & ~get_merged(core)) |
           (has_several ? core->sets.taken_alone : 0) |
           (is_counter_3_used_by_tsx(core) ? BIT(3) : 0);
}

void sim_raise_pmi(struct sim_core *core)
{
    core->requests |= SIM_RAISE_PMI;
    sim_freeze_lbr(core);
    if (core->debugctl & DEBUGCTL_FREEZE_ON_PMI && !core->options->no_freeze)
        core->until_freeze = FREEZE_DELAY;
}

static void signal_overflow(struct sim_core *core, uint64_t counter)
{
    core->global_status |= BIT(counter);
    core->sets.triggered &= ~BIT(counter);
    if (sim_is_pebs_enabled(core, counter))
        sim_audit_sampling(core, SIM_PEBS_UNSUPPORTED, core->counters[counter].select);
    if (core->sets.interrupting & BIT(counter))
        sim_raise_pmi(core);
}

static uint64_t get_rate(const struct sim_core *core, const struct sim_counter *state)
{
    if (state->source != SIM_CYCLES)
        return state->rate;
    return state->rate * (3U + core->disturbances.high_peak - core->disturbances.slow_clock) / 3;
}

static void advance_counter(struct sim_core *core, uint64_t counter, uint64_t instructions)
{
    struct sim_counter *state = &core->counters[counter];
    uint64_t amount = sim_scale_count(instructions, get_rate(core, state), &state->remainder);
    if (core->options->wrong & BIT(counter)) {
        state->tenths += amount;
        amount += state->tenths / 10;
        state->tenths %= 10;
    }
    if (counter == SIM_FIXED(3))
        sim_add_slots(core, amount);
    state->value += amount;
    uint64_t carry = state->value >> core->width;
    if (!carry)
        return;
    if (sim_get_observed(core) & ~get_merged(core) & BIT(counter))
        return sim_hold_overflow(core, counter);
    state->value &= BIT(core->width) - 1;
    if (get_merged(core) & BIT(counter)) {
        uint64_t high = (uint16_t)state[1].value + carry;
        state[1].value = (uint16_t)high;
        carry = high >> MERGE_HIGH_BITS;
    }
    if (carry)
        signal_overflow(core, counter);
}

uint64_t sim_get_counting(const struct sim_core *core, enum sim_ring ring)
{
    return sim_get_running(core) & core->sets.in_ring[ring] &
           ~(core->options->dead | core->sets.stalled);
}

void sim_sync_counters(struct sim_core *core, uint64_t counters)
{
    uint64_t in_kernel = sim_get_counting(core, SIM_KERNEL),
             in_user = sim_get_counting(core, SIM_USER);
    uint64_t doubled = get_misused(core);
    SIM_EACH (counter, counters) {
        struct sim_counter *state = &core->counters[counter];
        uint64_t kernel = core->retired[SIM_KERNEL] - state->retired_at_sync[SIM_KERNEL];
        uint64_t user = core->retired[SIM_USER] - state->retired_at_sync[SIM_USER];
        uint64_t pending =
            (in_kernel & BIT(counter) ? kernel : 0) + (in_user & BIT(counter) ? user : 0);
        state->retired_at_sync[SIM_KERNEL] += kernel;
        state->retired_at_sync[SIM_USER] += user;
        if (pending && state->source != SIM_SMIS && state->source != SIM_INTERRUPTS)
            advance_counter(core, counter, pending << (doubled >> counter & 1));
    }
}

uint64_t sim_read_counter(struct sim_core *core, uint64_t counter)
{
    sim_sync_counters(core, BIT(counter) | (get_merged(core) & BIT(counter) >> 1));
    uint64_t high = get_merged(core) & BIT(counter) ? core->counters[counter + 1].value : 0;
    return core->counters[counter].value | high << core->width;
}

void sim_count_source(struct sim_core *core, enum sim_source source, uint64_t instructions,
                      enum sim_ring ring)
{
    SIM_EACH (counter, sim_get_counting(core, ring))
        if (core->counters[counter].source == source)
            advance_counter(core, counter, instructions);
}

static uint64_t scale_named(struct sim_core *core, unsigned name, uint64_t instructions)
{
    return sim_scale_count(instructions, core->scenario.named[name], &core->remainders[name]);
}

void sim_advance_time(struct sim_core *core, uint64_t instructions)
{
    uint64_t aperf = scale_named(core, SIM_NAMED_APERF, instructions);
    core->time += instructions * SIM_TSC_RATE;
    core->mperf += scale_named(core, SIM_NAMED_MPERF, instructions);
    core->aperf += core->disturbances.slow_clock ? aperf * 2 / 3 : aperf;
    for (unsigned state = 0; core->options->rates->count && state < SIM_C_STATES; state++)
        core->residencies[state] += scale_named(core, SIM_NAMED_RESIDENCY + state, instructions);
}

static void freeze_counters(struct sim_core *core)
{
    sim_sync_counters(core, core->cpu->counters);
    if (sim_get_perfmon_version(core->cpu) >= 4)
        core->global_status |= STATUS_CTR_FRZ;
    else
        core->global_control = 0;
}

/*
 * Retires up to `instructions`, and returns how many. It stops at an overflow and at the freeze
 * that follows, so that the delay between them does not depend on where VM exits fall.
 */
static uint64_t retire_batch(struct sim_core *core, uint64_t instructions, enum sim_ring ring)
{
    uint64_t armed = (core->sets.interrupting | core->sets.precise) & sim_get_running(core),
             until_freeze = core->until_freeze;
    if (until_freeze)
        instructions = MIN(instructions, until_freeze);
    else if (armed && core->debugctl & DEBUGCTL_FREEZE_ON_PMI &&
             sim_get_counting(core, ring) & armed)
        instructions = MIN(instructions, MAX(sim_get_pmi_distance(core), 1));
    core->retired[ring] += instructions;
    if (armed)
        sim_sync_counters(core, armed);
    if (until_freeze)
        core->until_freeze = until_freeze - instructions;
    if (until_freeze && !core->until_freeze)
        freeze_counters(core);
    return instructions;
}

void sim_run_instructions(struct sim_core *core, uint64_t instructions, enum sim_ring ring)
{
    sim_advance_time(core, instructions);
    if (core->hwcr & HWCR_IRPERF_EN)
        core->irperf += instructions;
    /* If lfence does not serialize, rdpmc executes before part of the preceding work. */
    if (!(core->de_cfg & DE_CFG_LFENCE_SERIALIZE) && sim_has_trait(core->cpu, SIM_LAZY_LFENCE))
        instructions -= instructions / 8;
    while (instructions > 0)
        instructions -= retire_batch(core, instructions, ring);
}

/* The core enters the deepest C-state that it has, up to the requested one. */
void sim_halt(struct sim_core *core, uint64_t ticks, uint32_t hint)
{
    uint64_t state = MIN(FIELD_GET(MWAIT_C_STATE, hint), SIM_C_STATES - 1);
    while (state && !sim_msr_find(core, sim_residency_msrs[state]))
        state--;
    core->time += ticks;
    core->residencies[state] += ticks;
}

void sim_select_scenario(struct sim_core *core, uint32_t number)
{
    if (number == core->scenario.number)
        return;
    sim_sync_counters(core, core->cpu->counters);
    core->scenario = sim_make_scenario(core->options->rates, number);
    SIM_EACH (counter, core->cpu->counters)
        sim_decode_counter(core, counter);
}

uint64_t sim_convert_to_instructions(const struct sim_core *core, uint64_t counter,
                                     uint64_t event_count)
{
    uint64_t rate = get_rate(core, &core->counters[counter]) << (get_misused(core) >> counter & 1);
    /* The cap avoids overflow. The exit timer then fires early and is set again. */
    return rate ? MIN(event_count, UINT64_MAX / SIM_ONE / 2) * SIM_ONE / rate : UINT64_MAX;
}

uint64_t sim_get_pmi_distance(const struct sim_core *core)
{
    uint64_t distance = UINT64_MAX;
    uint64_t armed = sim_get_running(core) & core->sets.interrupting & ~core->options->dead;
    SIM_EACH (counter, armed ? armed & ~sim_get_observed(core) : 0) {
        uint64_t instructions = sim_convert_to_instructions(
            core, counter, BIT(core->width) - core->counters[counter].value);
        distance = MIN(distance, instructions);
    }
    return distance;
}
