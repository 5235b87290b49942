/* Models the noise of real counts, and the duration of a real VM exit. */
#include "sim/model/msr.h"

#define EXIT_TICKS 2000
/* An instruction counter is exact, except for one extra count in one of this many windows. */
#define WINDOWS_PER_STRAY_INSTRUCTION 16

/* Returns a value with mean 0 and standard deviation 1: the sum of 12 uniform ones, less 6. */
static double draw_normal(struct sim_core *core)
{
    enum { TERM_COUNT = 12, BITS = 16 };
    uint64_t sum = 0;
    for (int term = 0; term < TERM_COUNT; term++)
        sum += sim_next_random(core) % BIT(BITS);
    return (double)sum / BIT(BITS) - (double)TERM_COUNT / 2;
}

/* The standard deviation is half of the window's count plus 0.5, up to the `jitter` option. */
static uint64_t get_jittered_count(struct sim_core *core, uint64_t count)
{
    double deviation = MIN(0.5 + (double)count / 2, (double)core->options->jitter);
    double jittered = (double)count + deviation * draw_normal(core) + 0.5;
    return jittered > 0 ? (uint64_t)jittered : 0;
}

void sim_add_jitter(struct sim_core *core, uint64_t counter)
{
    struct sim_counter *state = &core->counters[counter];
    uint64_t exempt = core->sets.interrupting | core->sets.precise | core->sets.stalled |
                      core->audit.firmware | core->options->dead | core->sets.merge;
    if (!core->options->jitter || !(sim_get_running(core) & ~exempt & BIT(counter)) ||
        state->source == SIM_SMIS || state->source == SIM_INTERRUPTS)
        return;
    sim_sync_counters(core, BIT(counter));
    if (core->disturbances.in_window & BIT(counter)) {
        state->window_start = state->value;
        return;
    }
    /* A window in which the counter wraps is left exact. */
    if (state->value < state->window_start)
        return;
    if (sim_is_instruction_counter(core, counter))
        state->value += sim_next_random(core) % WINDOWS_PER_STRAY_INSTRUCTION == 0;
    else
        state->value =
            state->window_start + get_jittered_count(core, state->value - state->window_start);
    state->value &= BIT(core->width) - 1;
}

void sim_charge_exit(struct sim_core *core)
{
    if (sim_is_kvm(core->cpu))
        core->time += EXIT_TICKS + (core->options->jitter ? sim_next_random(core) % EXIT_TICKS : 0);
}
