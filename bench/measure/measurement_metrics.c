#include "bench/measure/measurement_metrics.h"

#include "bench/measure/cpu_group.h"
#include "bench/measure/perf_metrics.h"
#include "bench/metrics/evaluator.h"
#include "lib/libc.h"
#include "pmu/event_groups.h"

/* The rounding error of a percentage that is shown with two decimals. */
#define PERCENT_ROUNDING 0.005
/* A metric is not noisy if its uncertainty is within this fraction of its value, or of 100%. */
#define METRIC_TOLERANCE 0.01

#define DEFAULT_RATES_REASON                                                                       \
    "the emulator's default event rates are arbitrary: measure on a CPU with a PMU, or give "      \
    "rates with --on qemu:CPU,@FILE"

struct measurement_metrics {
    struct metric_evaluator evaluator;
    unsigned *metric_groups; /* for each metric shown, the group that has all its inputs, or 0 */
    unsigned *listed_groups; /* for each listed event, the group that -e puts it in, or 0 */

    /* For each of the measurement's events. An input is counted once in each of its groups. */
    size_t *inputs;
    unsigned *groups;
    size_t *first_events;    /* for each input, its first event, or SIZE_MAX */
    struct quantity *counts; /* for each input, its count for the metric being evaluated */
};

/* An image parks the SMT threads that it does not use. An OS or a hypervisor may not. */
static enum sibling_state get_sibling_state(const struct measurement *m)
{
    if (cpu_group_has_smt_sibling(m))
        return SIBLING_BUSY;
    return cpu_is_isolated(m->cpu) ? SIBLING_IDLE : SIBLING_UNKNOWN;
}

static const struct input_set *get_inputs(struct measurement_metrics *metrics, size_t metric_index)
{
    static const struct input_set none;
    struct metric_evaluator *evaluator = &metrics->evaluator;
    const struct metric_operand *operand =
        evaluator_bind_metric(evaluator, evaluator->metrics->shown[metric_index].metric);
    return operand->reason ? &none : &operand->inputs;
}

static void share_slots_counter(struct metric_evaluator *evaluator)
{
    struct event *events = arena_alloc(evaluator->arena, evaluator->input_count * sizeof(*events));
    for (size_t i = 0; i < evaluator->input_count; i++) {
        events[i] = *evaluator->inputs[i];
        evaluator->inputs[i] = &events[i];
    }
    perf_metrics_share_counter(events, evaluator->input_count);
}

static unsigned *add_listed_groups(const struct measurement *m, struct event_grouping *grouping,
                                   size_t count)
{
    return event_group_add_listed(grouping, &m->input->options.event_groups, count,
                                  EVENT_INSTRUCTIONS + 1);
}

/* Metrics with more inputs go first, since the inputs of smaller ones are often subsets. */
static void group_metrics(struct measurement *m, struct event_grouping *grouping)
{
    struct measurement_metrics *metrics = m->metrics;
    size_t count = metrics->evaluator.metrics->shown_count, max_size = 0;
    for (size_t i = 0; i < count; i++)
        max_size = MAX(max_size, get_inputs(metrics, i)->count);
    share_slots_counter(&metrics->evaluator);
    grouping->events = metrics->evaluator.inputs;
    metrics->listed_groups = add_listed_groups(m, grouping, m->listed_count);
    for (size_t size = max_size; size > 1; size--)
        for (size_t i = 0; i < count; i++)
            if (get_inputs(metrics, i)->count == size)
                metrics->metric_groups[i] =
                    event_group_add(grouping, get_inputs(metrics, i)->items, size, true);
}

/*
 * Adds each needed input to a group that has a counter free. Returns a flag for each input that is
 * needed and fits in none.
 */
static bool *group_remaining_inputs(struct measurement_metrics *metrics,
                                    struct event_grouping *grouping, size_t listed_count)
{
    const struct metric_evaluator *evaluator = &metrics->evaluator;
    bool *ungrouped = arena_alloc(evaluator->arena, evaluator->input_count);
    memset(ungrouped, true, listed_count);
    for (size_t i = 0; i < evaluator->metrics->shown_count; i++)
        for (size_t j = 0; j < get_inputs(metrics, i)->count; j++)
            ungrouped[get_inputs(metrics, i)->items[j]] = true;
    for (size_t i = 0; i < evaluator->input_count; i++)
        ungrouped[i] = ungrouped[i] && !event_group_add(grouping, &i, 1, false);
    return ungrouped;
}

/* Adds an event that counts `input` in `group`. The listed events keep their indexes. */
static void add_event(struct measurement *m, size_t input, unsigned group)
{
    struct measurement_metrics *metrics = m->metrics;
    bool is_first = metrics->first_events[input] == SIZE_MAX;
    size_t event = is_first && input < m->listed_count ? input : m->event_count++;
    m->events[event] = *metrics->evaluator.inputs[input];
    metrics->inputs[event] = input;
    metrics->groups[event] = group;
    if (is_first)
        metrics->first_events[input] = event;
}

static void add_events(struct measurement *m, const struct event_grouping *grouping,
                       const bool *ungrouped)
{
    struct measurement_metrics *metrics = m->metrics;
    size_t count = metrics->evaluator.input_count, capacity = count;
    for (size_t i = 0; i < grouping->count; i++)
        capacity += grouping->groups[i].count;
    m->events = arena_alloc(&m->arena, capacity * sizeof(*m->events));
    m->result.counts = arena_alloc(&m->arena, capacity * sizeof(*m->result.counts));
    metrics->inputs = arena_alloc(&m->arena, capacity * sizeof(size_t));
    metrics->groups = arena_alloc(&m->arena, capacity * sizeof(unsigned));
    metrics->counts = arena_alloc(&m->arena, count * sizeof(*metrics->counts));
    metrics->first_events =
        memset(arena_alloc(&m->arena, count * sizeof(size_t)), 0xff, count * sizeof(size_t));
    for (size_t input = 0; input < m->listed_count; input++)
        if (metrics->listed_groups[input])
            add_event(m, input, metrics->listed_groups[input]);
    for (unsigned group = 0; group < grouping->count; group++) {
        for (size_t i = 0; i < grouping->groups[group].count; i++) {
            size_t input = grouping->groups[group].members[i];
            if (input >= m->listed_count || metrics->listed_groups[input] != group + 1)
                add_event(m, input, group + 1);
        }
    }
    for (size_t input = 0; input < count; input++)
        if (ungrouped[input])
            add_event(m, input, 0);
}

void measurement_add_metric_events(struct measurement *m)
{
    m->listed_count = m->event_count;
    if (!m->input->options.metrics)
        return;
    struct measurement_metrics *metrics = m->metrics = arena_alloc(&m->arena, sizeof(*metrics));
    struct metric_evaluator *evaluator = &metrics->evaluator;
    *evaluator =
        (struct metric_evaluator){&m->arena, m->input->options.metrics, .pmu = &m->cpu->pmu};
    evaluator->clock_hz = m->cpu->clock_hz;
    evaluator->sibling = get_sibling_state(m);
    evaluator->has_perf_metrics = m->cpu->is_privileged;
    for (size_t i = 0; i < m->listed_count; i++)
        ARENA_PUSH(&m->arena, evaluator->inputs, evaluator->input_count, &m->events[i]);
    metrics->metric_groups =
        arena_alloc(&m->arena, evaluator->metrics->shown_count * sizeof(unsigned));
    struct event_grouping grouping = {&m->arena, .pmu = evaluator->pmu};
    group_metrics(m, &grouping);
    add_events(m, &grouping, group_remaining_inputs(metrics, &grouping, m->listed_count));
}

/* Assigns the groups of -e to passes, and the other events to any counters that they leave free. */
static unsigned assign_listed_groups(struct measurement *m)
{
    struct event **events = arena_alloc(&m->arena, m->event_count * sizeof(struct event *));
    for (size_t i = 0; i < m->event_count; i++)
        events[i] = &m->events[i];
    struct event_grouping grouping = {&m->arena, &m->cpu->pmu, .events = events};
    unsigned *groups = add_listed_groups(m, &grouping, m->event_count);
    for (size_t i = 0; i < m->event_count; i++)
        if (!groups[i])
            groups[i] = event_group_add(&grouping, &i, 1, false);
    return pmu_assign_groups(&m->cpu->pmu, m->events, groups, m->event_count);
}

unsigned measurement_assign_counters(struct measurement *m)
{
    if (!m->metrics && m->input->options.event_groups.count)
        return assign_listed_groups(m);
    if (!m->metrics)
        return pmu_assign_counters(&m->cpu->pmu, m->events, m->event_count);
    return pmu_assign_groups(&m->cpu->pmu, m->events, m->metrics->groups, m->event_count);
}

bool measurement_is_first_input(const struct measurement *m, size_t event)
{
    return m->metrics->first_events[m->metrics->inputs[event]] == event;
}

/*
 * Returns the event that counted `input` in `group`, or else its first: cycles without a counter
 * are estimated only once.
 */
static size_t find_input_event(const struct measurement *m, size_t input, unsigned group)
{
    const struct measurement_metrics *metrics = m->metrics;
    for (size_t i = 0; i < m->event_count; i++)
        if (metrics->inputs[i] == input && metrics->groups[i] == group &&
            m->result.counts[i].is_valid)
            return i;
    return metrics->first_events[input];
}

static struct quantity get_input_quantity(const struct measurement *m, size_t index)
{
    const struct event *event = &m->events[index];
    struct quantity count = measurement_get_quantity(m, index);
    const struct summary *summary = &m->result.counts[index].summary;
    /* The median's interval does not cover a second peak or a drift. */
    if (count.is_noisy)
        count.uncertainty = MAX(count.uncertainty, summary->max - summary->min);
    if (count.reason)
        count.reason =
            arena_printf(m->metrics->evaluator.arena, "%s: %s", event->name, count.reason);
    else if (event->kind == EVENT_COUNTER && !event->perf_metric && !count.is_estimate)
        return evaluator_denoise_count(count, (double)measurement_get_copies(m));
    return count;
}

/* Returns true if `inputs` has an event that the PMU model counts at an arbitrary rate. */
static bool has_arbitrary_input(const struct measurement *m, const struct input_set *inputs)
{
    for (size_t i = 0; m->cpu->info.has_default_rates && i < inputs->count; i++) {
        const struct event *event = m->metrics->evaluator.inputs[inputs->items[i]];
        if (event->kind == EVENT_COUNTER && strcasecmp(event->name, "cycles") != 0 &&
            strcasecmp(event->name, "ref-cycles") != 0 &&
            !event_is_exact_when_emulated(event->name))
            return true;
    }
    return false;
}

/* Sets `is_split` if the metric's inputs come from different passes. */
static struct quantity evaluate_metric(const struct measurement *m, size_t index, bool *is_split)
{
    struct measurement_metrics *metrics = m->metrics;
    struct quantity *counts = metrics->counts;
    metrics->evaluator.work = m->work;
    const struct input_set *inputs = get_inputs(metrics, index);
    bool has_unbounded_error = m->result.is_disturbed;
    for (size_t i = 0, pass = 0; i < inputs->count; i++) {
        size_t event = find_input_event(m, inputs->items[i], metrics->metric_groups[index]);
        counts[inputs->items[i]] = get_input_quantity(m, event);
        /* Such a count is noisy for a cause that its samples do not show. */
        has_unbounded_error |= m->result.counts[event].is_noisy &&
                               m->result.counts[event].summary.stability == STABILITY_STEADY;
        *is_split |= i > 0 && m->events[event].pass != pass;
        pass = m->events[event].pass;
    }
    const struct metric *metric = metrics->evaluator.metrics->shown[index].metric;
    struct quantity value = evaluator_compute_metric(&metrics->evaluator, metric, counts);
    if (!value.reason && metric->level && m->result.counts[EVENT_CYCLES].is_valid &&
        get_input_quantity(m, EVENT_CYCLES).value <= 0)
        value.reason = "the kernel takes 0 cycles, so there is nothing to break down";
    bool is_percent = strcmp(evaluator_get_unit(&metrics->evaluator, metric), "%") == 0;
    /* A user's other metrics stay, like the counts of -e, so that the model can test a formula. */
    if (!value.reason && (is_percent || metric->file->is_builtin) && has_arbitrary_input(m, inputs))
        value.reason = DEFAULT_RATES_REASON;
    if (!has_unbounded_error && value.uncertainty > 0)
        value.is_noisy &=
            value.uncertainty > METRIC_TOLERANCE * MAX(__builtin_fabs(value.value), is_percent);
    if (is_percent) {
        value.value *= 100;
        value.uncertainty *= 100;
    }
    return value;
}

const char *measurement_get_metric(const struct measurement *m, size_t index,
                                   struct quantity *value)
{
    if (!m->metrics || index >= m->input->options.metrics->shown_count)
        return nullptr;
    *value = evaluate_metric(m, index, &(bool){false});
    return m->input->options.metrics->shown[index].metric->name;
}

static bool is_missing_input(struct measurement_metrics *metrics, size_t metric_index)
{
    const struct input_set *inputs = get_inputs(metrics, metric_index);
    for (size_t i = 0; i < inputs->count; i++)
        if (metrics->counts[inputs->items[i]].reason)
            return true;
    return inputs->count == 0;
}

static void write_metric(const struct measurement *m, size_t index, struct text *out)
{
    struct metric_evaluator *evaluator = &m->metrics->evaluator;
    const struct shown_metric *selected = &evaluator->metrics->shown[index];
    const struct metric *metric = selected->metric;
    const char *unit = evaluator_get_unit(evaluator, metric),
               *description = evaluator_get_description(evaluator, metric);
    bool is_split = false, is_percent = strcmp(unit, "%") == 0;
    struct quantity value = evaluate_metric(m, index, &is_split);
    if (metric->is_optional && value.reason && is_missing_input(m->metrics, index))
        return;
    json_open(out, metric->name);
    quantity_write(&value, out);
    if (*unit)
        json_put_string(out, "unit", unit);
    json_put_string(out, "measurement", selected->measurement);
    if (*description && !value.reason)
        json_put_string(out, "about", description);
    if (is_percent && !value.reason &&
        __builtin_fabs(value.value - 50) > 50 + value.uncertainty + PERCENT_ROUNDING)
        json_put_string(out, "flag", "outside 0 to 100%");
    json_put_flag(out, "split", is_split && !value.reason);
    if (metric->level)
        json_put_integer(out, "topdown", metric->level);
    if (metric->parent)
        json_put_string(out, "parent", metric->parent->name);
    json_close(out);
}

void measurement_write_metrics(const struct measurement *m, struct text *out)
{
    const struct metrics *selection = m->metrics->evaluator.metrics;
    json_open_array(out, "measurements");
    for (size_t i = 0; i < selection->requested_names.count; i++)
        json_put_string(out, nullptr, selection->requested_names.items[i]);
    json_close_array(out);
    json_put_flag(out, "advise", selection->enables_advisor);
    json_open(out, "metrics");
    for (size_t i = 0; i < selection->shown_count; i++)
        write_metric(m, i, out);
    json_close(out);
}
