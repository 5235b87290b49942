#include "bench/validate/placement_results.h"

#include "bench/measure/measurement_metrics.h"
#include "bench/measure/pass.h"
#include "bench/metrics/metrics.h"
#include "lib/libc.h"

/*
 * Drift between runs that the few milliseconds of one run cannot show, as a fraction of the value.
 * An estimate also carries the error of its reference chain, and ticks follow the CPU's frequency.
 */
#define COUNTED_CYCLES_DRIFT 0.001
#define ESTIMATED_CYCLES_DRIFT 0.0025
#define TICKS_DRIFT 0.015

struct placement_result {
    struct measurement_result data; /* its `counts` has each event, and then each metric */
    struct error error;
};

/* The column of the duration, which is neither an event nor a metric. */
#define DURATION_COLUMN SIZE_MAX

static const struct event_result *get_count(const struct measurement_result *result, size_t column)
{
    return column == DURATION_COLUMN ? &result->duration : &result->counts[column];
}

/* The placements that are used for one event or metric. */
struct selection {
    const struct placement_result *results[JOB_MAX_PLACEMENTS];
    size_t count;
    bool is_noisy;
};

void placement_results_add(struct placements *placements, const struct measurement *m,
                           struct arena *arena)
{
    size_t metric_count = m->metrics ? m->input->options.metrics->shown_count : 0;
    struct event_result *counts =
        arena_alloc(arena, (m->event_count + metric_count) * sizeof(*counts));
    for (size_t i = 0; i < m->event_count; i++) {
        size_t size = m->result.counts[i].sample_count * sizeof(double);
        counts[i] = m->result.counts[i];
        if (counts[i].samples)
            counts[i].samples = memcpy(arena_alloc(arena, size), counts[i].samples, size);
    }
    struct quantity metric;
    for (size_t i = 0; measurement_get_metric(m, i, &metric); i++)
        counts[m->event_count + i] = (struct event_result){
            .is_valid = !metric.reason, .is_noisy = metric.is_noisy, .summary.value = metric.value};
    struct placement_result result = {m->result, m->status.error};
    result.data.counts = counts;
    ARENA_PUSH(arena, placements->results, placements->count, result);
}

/* A later placement can prove that an earlier one ran beside a steadily busy sibling. */
static bool is_disturbed(const struct placement_result *result, const struct cpu_context *cpu)
{
    return result->data.is_disturbed ||
           (!cpu->info.is_emulated && pass_is_below_baseline(cpu, result->data.nop_cycles));
}

struct quantity placement_results_get_last(const struct placements *placements,
                                           const struct cpu_context *cpu, size_t event)
{
    const struct placement_result *last = &placements->results[placements->count - 1];
    const struct event_result *count = &last->data.counts[event];
    if (!count->is_valid)
        return (struct quantity){.reason = "the event was not counted"};
    return (struct quantity){count->summary.value, .is_noisy = is_disturbed(last, cpu)};
}

void placement_results_trim(struct placements *placements, const struct cpu_context *cpu,
                            size_t max_count)
{
    if (placements->count <= max_count)
        return;
    size_t index = 0;
    placements->count--;
    while (index < placements->count && !is_disturbed(&placements->results[index], cpu))
        index++;
    memmove(&placements->results[index], &placements->results[index + 1],
            (placements->count - index) * sizeof(*placements->results));
}

size_t placement_results_count_undisturbed(const struct placements *placements,
                                           const struct cpu_context *cpu)
{
    size_t count = 0;
    for (size_t i = 0; i < placements->count; i++)
        count += !is_disturbed(&placements->results[i], cpu);
    return count;
}

/*
 * Selects the clean placements if they are at least half of the undisturbed ones. Otherwise the
 * column is noisy, and uses the undisturbed ones, or all if there are none.
 */
static struct selection select_results(const struct placements *placements,
                                       const struct cpu_context *cpu, size_t column)
{
    struct selection clean = {}, undisturbed = {.is_noisy = true}, all = {.is_noisy = true};
    for (size_t i = 0; i < placements->count; i++) {
        const struct placement_result *result = &placements->results[i];
        if (!get_count(&result->data, column)->is_valid)
            continue;
        all.results[all.count++] = result;
        if (is_disturbed(result, cpu))
            continue;
        undisturbed.results[undisturbed.count++] = result;
        if (!get_count(&result->data, column)->is_noisy)
            clean.results[clean.count++] = result;
    }
    if (undisturbed.count == 0)
        return all;
    return 2 * clean.count >= undisturbed.count ? clean : undisturbed;
}

static size_t get_values(const struct selection *selection, size_t column, double *values)
{
    for (size_t i = 0; i < selection->count; i++)
        values[i] = get_count(&selection->results[i]->data, column)->summary.value;
    return selection->count;
}

size_t placement_results_get_values(const struct placements *placements,
                                    const struct measurement *m, size_t column, double *values)
{
    struct selection selection = select_results(placements, m->cpu, column);
    return get_values(&selection, column, values);
}

static double get_drift_fraction(const struct measurement *m, size_t event)
{
    bool is_from_clock = get_count(&m->result, event)->is_from_clock;
    if (m->cpu->info.is_emulated)
        return 0;
    if (event == EVENT_CYCLES)
        return is_from_clock ? ESTIMATED_CYCLES_DRIFT : COUNTED_CYCLES_DRIFT;
    if (!is_from_clock)
        return 0;
    bool is_pinned = cpu_is_isolated(m->cpu) && m->cpu->job->machine.turbo == TURBO_OFF;
    return is_pinned ? COUNTED_CYCLES_DRIFT : TICKS_DRIFT;
}

/*
 * Returns the factor by which the scatter of samples enters the uncertainty. Its causes also move
 * the median from run to run. The placements show part of that, unless they are few or fast.
 */
static double get_scatter_weight(const struct measurement *m, const struct selection *selection)
{
    if (m->cpu->info.is_emulated)
        return 0;
    bool is_few = selection->count < MIN_PLACEMENTS_FOR_SPREAD;
    return is_few || m->input->sampling->has_fast_placements ? 3 : 1;
}

/* Sets `count`, that of `event` in `m`, and returns the placement whose value is the median. */
static const struct placement_result *combine_counts(const struct selection *selection,
                                                     const struct measurement *m, size_t event,
                                                     struct event_result *count)
{
    double values[JOB_MAX_PLACEMENTS];
    struct interval interval = stats_get_interval(values, get_values(selection, event, values));
    const struct placement_result *median = selection->results[0];
    double lower_median = values[(selection->count - 1) / 2];
    for (size_t i = 1; i < selection->count; i++)
        if (get_count(&selection->results[i]->data, event)->summary.value == lower_median)
            median = selection->results[i];

    struct summary *summary = &count->summary;
    *count = *get_count(&median->data, event);
    count->is_noisy = selection->is_noisy;
    summary->value = interval.median;
    /* Where the record lists the samples, its extremes are theirs. */
    for (size_t i = 0; i < selection->count && !count->samples; i++) {
        const struct summary *other = &get_count(&selection->results[i]->data, event)->summary;
        summary->min = MIN(summary->min, other->min);
        summary->max = MAX(summary->max, other->max);
    }
    double within_run =
        MAX(summary->uncertainty, get_scatter_weight(m, selection) * summary->scatter);
    summary->uncertainty = MAX(interval.half_width + within_run,
                               get_drift_fraction(m, event) * __builtin_fabs(interval.median));
    return median;
}

static void report_noise(const struct selection *selection, struct measurement *m, size_t event)
{
    for (size_t i = 0; i < selection->count; i++)
        if (selection->results[i]->data.counts[event].is_noisy)
            status_mark_noisy(&m->status, "%s", selection->results[i]->error.message);
    status_mark_noisy(&m->status, "the core was shared while it was measured");
}

void placement_results_combine(const struct placements *placements, struct measurement *m,
                               bool accepts_few)
{
    if (measurement_is_stopped(m))
        return;
    size_t undisturbed_count = placement_results_count_undisturbed(placements, m->cpu);
    bool has_too_few = !accepts_few && undisturbed_count > 0 &&
                       undisturbed_count < MIN(placements->count, MIN_PLACEMENTS_FOR_SPREAD);
    /* With one placement, the status and the message from the passes are kept. */
    if (placements->count > 1)
        m->status.code = STATUS_OK;
    if (has_too_few)
        status_mark_noisy(&m->status, "only %zu of %zu placements had enough undisturbed samples",
                          undisturbed_count, placements->count);
    for (size_t event = 0; event < m->event_count; event++) {
        struct selection selection = select_results(placements, m->cpu, event);
        if (!m->result.counts[event].is_valid || selection.count == 0)
            continue;
        const struct placement_result *median =
            combine_counts(&selection, m, event, &m->result.counts[event]);
        if (selection.is_noisy)
            report_noise(&selection, m, event);
        m->result.counts[event].is_noisy |= has_too_few;
        if (event != EVENT_CYCLES)
            continue;
        m->result.sample_count = median->data.sample_count;
        m->result.warm_up_count = median->data.warm_up_count;
        memcpy(m->result.outputs, selection.results[0]->data.outputs, sizeof(m->result.outputs));
    }
    struct selection timed = select_results(placements, m->cpu, DURATION_COLUMN);
    if (timed.count > 0)
        combine_counts(&timed, m, DURATION_COLUMN, &m->result.duration);
    m->result.duration.is_noisy |= has_too_few;
    for (size_t i = 1; i < placements->count; i++) {
        const struct disturbance_counts *counts = &placements->results[i].data.disturbances;
        m->result.disturbances.dropped_count += counts->dropped_count;
        for (unsigned kind = 0; kind < DISTURBANCE_COUNT; kind++)
            m->result.disturbances.by_kind[kind] += counts->by_kind[kind];
    }
}
