/*
 * Attributes an overflow to an instruction. The instruction at the overflow is a uniform sample of
 * all instructions. If the event cannot occur there, the test is repeated a period later. Taking
 * the next eligible instruction instead would favour those that follow long gaps.
 */
#include "sim/model/core.h"

/* Each test is delayed by a random number of steps below this, so that no loop aliases with it. */
#define JITTER_STEPS 32
#define MAX_FILL_STEPS 1024

/* After this many rejections in a row, tests are about BACKOFF_INSTRUCTIONS apart or more. */
#define MAX_ATTEMPTS 64
#define BACKOFF_INSTRUCTIONS 4096

uint64_t sim_get_observed(const struct sim_core *core)
{
    const struct sim_counter_sets *sets = &core->sets;
    bool observes_all =
        sets->interrupting && (core->options->sampling.skid || sim_get_lbr_rings(core));
    return sets->precise | (observes_all ? sets->interrupting : 0);
}

void sim_reset_trigger(struct sim_core *core, uint64_t counter)
{
    struct sim_counter *state = &core->counters[counter];
    core->sets.triggered &= ~BIT(counter);
    state->trigger = (struct sim_trigger){.period = BIT(core->width) - state->value};
}

static uint64_t draw_jitter(struct sim_core *core)
{
    return sim_next_random(core) % JITTER_STEPS;
}

void sim_hold_overflow(struct sim_core *core, uint64_t counter)
{
    struct sim_counter *state = &core->counters[counter];
    struct sim_trigger *trigger = &state->trigger;
    uint64_t max_value = BIT(core->width) - 1, event_count = state->value - max_value;
    state->value = max_value;
    if (!(core->sets.triggered & BIT(counter))) {
        core->sets.triggered |= BIT(counter);
        /* A late VM exit falls on a tick of the exit timer, which a loop could alias with. */
        bool is_late = event_count > state->rate / SIM_ONE + 1;
        trigger->steps_left = state->filter.event_class || is_late ? draw_jitter(core) : 0;
        event_count--;
    }
    uint64_t awaited = MIN(trigger->events_left, event_count);
    trigger->events_left -= awaited;
    trigger->excess += event_count - awaited;
}

uint64_t sim_get_sample_distance(const struct sim_core *core, enum sim_ring ring)
{
    uint64_t distance = core->skid.requests ? 0 : UINT64_MAX, observed = sim_get_observed(core);
    SIM_EACH (counter, observed ? observed & sim_get_counting(core, ring) : 0) {
        const struct sim_counter *state = &core->counters[counter];
        uint64_t event_count = core->sets.triggered & BIT(counter)
                                   ? state->trigger.events_left
                                   : BIT(core->width) - state->value;
        uint64_t instructions = sim_convert_to_instructions(core, counter, event_count);
        distance = MIN(distance, instructions);
    }
    return distance;
}

void sim_finish_skid(struct sim_core *core)
{
    if (!core->skid.requests || sim_get_total_retired(core) < core->skid.end)
        return;
    if (core->skid.requests & SIM_RAISE_PMI)
        sim_raise_pmi(core);
    core->requests |= core->skid.requests;
    core->skid.requests = 0;
}

static void start_skid(struct sim_core *core, enum sim_request request)
{
    if (!core->skid.requests)
        core->skid.end = sim_get_total_retired(core) + MAX(core->options->sampling.skid, 1) - 1;
    core->skid.requests |= request;
}

static void take_sample(struct sim_core *core, uint64_t counter,
                        const struct sim_instruction *instruction)
{
    struct sim_counter *state = &core->counters[counter];
    /* Crediting the jitter to this period alone would make acceptance and position dependent. */
    uint64_t excess = state->filter.event_class ? 0 : state->trigger.excess;
    bool interrupts = core->sets.interrupting & BIT(counter);
    state->value = 0;
    if (counter == SIM_IBS_COUNTER)
        sim_take_ibs_sample(core, instruction);
    else if (core->sets.precise & BIT(counter))
        interrupts |= sim_write_pebs_record(core, counter, instruction);
    else
        core->global_status |= BIT(counter);
    sim_reset_trigger(core, counter);
    /* On hardware the counter runs on during the search. Half a period is the most it catches up.
     */
    state->value += MIN(excess, state->trigger.period / 2);
    if (interrupts)
        start_skid(core, counter == SIM_IBS_COUNTER ? SIM_RAISE_IBS : SIM_RAISE_PMI);
}

static void reject_instruction(struct sim_core *core, struct sim_counter *state)
{
    struct sim_trigger *trigger = &state->trigger;
    bool backs_off = ++trigger->attempt_count > MAX_ATTEMPTS;
    trigger->steps_left = draw_jitter(core);
    if (trigger->stage == SIM_LBR_FILLED && !backs_off)
        return;
    trigger->stage = SIM_TESTING;
    trigger->excess = 0;
    trigger->events_left = trigger->period;
    if (backs_off)
        trigger->events_left +=
            sim_next_random(core) % BACKOFF_INSTRUCTIONS * 2 * state->rate / SIM_ONE;
}

static void continue_filling(struct sim_core *core, struct sim_trigger *trigger)
{
    if (core->lbr.record_count < core->lbr.depth && ++trigger->attempt_count < MAX_FILL_STEPS)
        return;
    trigger->stage = SIM_LBR_FILLED;
    trigger->attempt_count = 0;
    trigger->steps_left = draw_jitter(core);
}

/* Filling the LBR takes many steps, so it starts only after an instruction has passed the test. */
static void advance_trigger(struct sim_core *core, uint64_t counter,
                            const struct sim_instruction *instruction)
{
    struct sim_counter *state = &core->counters[counter];
    struct sim_trigger *trigger = &state->trigger;
    if (trigger->steps_left)
        trigger->steps_left--;
    else if (trigger->stage == SIM_FILLING_LBR)
        continue_filling(core, trigger);
    else if (!sim_is_eligible(core, &state->filter, instruction))
        reject_instruction(core, state);
    else if (trigger->stage == SIM_TESTING && sim_get_lbr_rings(core))
        trigger->stage = SIM_FILLING_LBR;
    else
        take_sample(core, counter, instruction);
}

void sim_observe_instruction(struct sim_core *core, struct sim_instruction instruction)
{
    instruction.is_mispredicted = sim_plant_misprediction(core, &instruction);
    sim_record_instruction(core, &instruction);
    if (!core->sets.triggered)
        return;
    uint64_t counting = sim_get_counting(core, instruction.ring);
    SIM_EACH (counter, core->sets.triggered & sim_get_observed(core) & counting)
        if (!core->counters[counter].trigger.events_left)
            advance_trigger(core, counter, &instruction);
}
