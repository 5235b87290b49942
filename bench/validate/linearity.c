#include "bench/validate/linearity.h"

#include "bench/measure/measurement_phases.h"
#include "bench/measure/pass.h"
#include "lib/libc.h"

/* A bound on the cycles, or instructions, of a block's readings and last mispredicted branch. */
#define MAX_HARNESS_COST 200
#define MAX_LOOP_INSTRUCTIONS 16
#define MAX_REWIND_INSTRUCTIONS 10 /* for each register */
/* An excess of this fraction of the value needs a second measurement. */
#define SUSPECT_FRACTION 0.01
/* Two measurements that are this fraction apart ran in different regimes. */
#define NONLINEAR_FRACTION 0.08
/* The call of a C body and its return vary by this many cycles with their addresses. */
#define CALL_VARIATION_CYCLES 2

double linearity_get_excess(const double blocks[2], double copies, double loop_cost)
{
    double overhead = 2 * blocks[0] - blocks[1];
    double excess = overhead < 0 ? overhead : MAX(overhead - MAX_HARNESS_COST - loop_cost, 0);
    return excess / (2 * copies);
}

static double get_excess(const struct measurement *m, size_t event)
{
    unsigned iteration_cost =
        event == EVENT_INSTRUCTIONS ? MAX_LOOP_INSTRUCTIONS : pass_get_loop_cycles(m);
    for (uint32_t mask = m->memory.block.rewound_registers; mask; mask &= mask - 1)
        iteration_cost +=
            event == EVENT_INSTRUCTIONS ? MAX_REWIND_INSTRUCTIONS : emit_rewind_cycles;
    return linearity_get_excess(m->result.counts[event].summary.block_medians,
                                (double)measurement_get_copies(m),
                                (double)m->unroll.loop_count * iteration_cost);
}

static bool is_checkable(const struct measurement *m, const struct event_result *count)
{
    return m->unroll.is_doubled && count->is_valid && !count->is_noisy &&
           count->summary.value > 0 && !m->memory.linker.has_markers && !m->kernel->is_survey &&
           !(m->group && m->cpu->info.is_emulated) &&
           !m->input->item->sampling->skips_linearity_check;
}

/* Normally the blocks get 2U and 4U copies, with half the loop. */
static struct unroll_config get_other_unroll(const struct measurement *m)
{
    struct unroll_config other = m->unroll;
    /* A benchmark's blocks have no copies, so only their total length can change. */
    if (m->kernel->benchmark_address) {
        other.factor *= 2;
    } else if (kernel_calls_function(m->kernel) && other.factor == 2 && other.loop_count > 0) {
        /* More calls in a row would be slower for a reason that is not the body's. */
        other.factor = 1;
        other.loop_count *= 2;
    } else {
        other.factor *= 2;
        other.loop_count -= other.loop_count / 2;
    }
    return other;
}

/*
 * Sets `value` from blocks of another length. A constant cost, such as a cold first copy, cancels
 * in both measurements, while a change of regime moves the second. Returns false if they fail or
 * are disturbed.
 */
static bool measure_other_blocks(struct measurement *m, size_t event, double *value)
{
    struct measurement other = *m;
    struct event events[] = {{.name = "cycles"}, {.name = "instructions"}};
    struct event_result counts[ARRAY_SIZE(events)];
    for (size_t i = 0; i < ARRAY_SIZE(events); i++)
        pmu_resolve_event(&m->cpu->pmu, events[i].name, &events[i]);
    other.arena = (struct arena){};
    other.events = events;
    other.result.counts = counts;
    other.event_count = other.listed_count = ARRAY_SIZE(events);
    other.metrics = nullptr;
    other.unroll = get_other_unroll(m);
    bool ok =
        measurement_run_passes(&other) && counts[event].is_valid && !other.result.is_disturbed;
    if (m->cpu->is_cancelled)
        status_set(&m->status, other.status.code, "%s", other.status.error.message);
    m->deadline_ticks =
        MAX(other.deadline_ticks, clock_read() + measurement_get_timeout_ticks(m) / 2);
    arena_free(&other.arena);
    if (ok)
        *value = counts[event].summary.value;
    return ok;
}

/*
 * The difference of the blocks is the cost in neither regime, so this uses the faster block's rate.
 */
static void mark_nonlinear(struct measurement *m, size_t event, double excess)
{
    double value = m->result.counts[event].summary.value;
    double longer_rate = value + excess, shorter_rate = longer_rate + excess;
    status_mark_noisy(&m->status,
                      "a copy takes %.2f %s in the block of %lu and %.2f in that of %lu, so "
                      "the cost depends on --unroll",
                      shorter_rate, m->events[event].name, m->unroll.factor, longer_rate,
                      2 * m->unroll.factor);
    for (size_t i = 0; i <= m->event_count; i++) {
        struct event_result *count =
            i < m->event_count ? &m->result.counts[i] : &m->result.duration;
        struct summary *summary = &count->summary;
        if (!count->is_valid || (i == EVENT_INSTRUCTIONS && i != event && get_excess(m, i) == 0))
            continue;
        count->is_noisy = true;
        if (i != event && !count->is_from_clock)
            continue;
        summary->uncertainty = __builtin_fabs(summary->value * excess / value);
        summary->value *= MIN(shorter_rate, longer_rate) / value;
        summary->min = MIN(summary->min, summary->value);
        summary->max = MAX(summary->max, summary->value);
    }
}

bool linearity_check(struct measurement *m)
{
    /* An emulator counts only instructions exactly. */
    size_t event = m->cpu->info.is_emulated ? EVENT_INSTRUCTIONS : EVENT_CYCLES;
    struct summary *summary = &m->result.counts[event].summary;
    if (!is_checkable(m, &m->result.counts[event]))
        return true;
    double excess = get_excess(m, event), error = __builtin_fabs(excess), other_value;
    if (error <= SUSPECT_FRACTION * summary->value + summary->uncertainty)
        return true;
    /* A member of a CPU group cannot sample again by itself. */
    if (!m->group && measure_other_blocks(m, event, &other_value))
        error = __builtin_fabs(other_value - summary->value);
    if (measurement_is_stopped(m))
        return false;
    bool is_call_variation =
        kernel_calls_function(m->kernel) && event == EVENT_CYCLES && error <= CALL_VARIATION_CYCLES;
    if (!m->group && error > NONLINEAR_FRACTION * summary->value && !is_call_variation)
        mark_nonlinear(m, event, excess);
    else
        summary->uncertainty = MAX(summary->uncertainty, error);
    return true;
}
