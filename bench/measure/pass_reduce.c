/* Turns a pass's readings into samples, and its samples into counts. */
#include "bench/measure/pass.h"

#include "bench/measure/perf_metrics.h"
#include "lib/libc.h"

/* A result is noisy if the uncertainty of its median exceeds this fraction of it. */
#define TOLERANCE 0.01
#define TOLERANCE_SINGLE 0.05
/*
 * Subtracting a marker's cost leaves about this uncertainty, since the marker drains the pipeline.
 */
#define MARKER_UNCERTAINTY_CYCLES 10
#define MIN_SCATTER_SAMPLES 3
/* The jump or the NOPs between the halves of a realigned block. */
#define PADDING_CYCLES 1
/* A bound on the cost of a loop that keeps and checks its count in vector registers. */
#define VECTOR_LOOP_CYCLES 100

/* An upper bound on the rate of any event. */
#define MAX_EVENTS_PER_TICK 8
/* Two blocks may differ by this count of any event, whatever the kernel does. */
#define STRAY_COUNTS 2
#define EMULATED_TIME_SLICE_SECONDS 1e-3

static const char *const disturbance_names[DISTURBANCE_COUNT] = {
    [DISTURBANCE_SMI] = "an SMI",
    [DISTURBANCE_NMI] = "an NMI",
    [DISTURBANCE_INTERRUPT] = "an interrupt",
    [DISTURBANCE_THROTTLE] = "throttling",
    [DISTURBANCE_CLOCK_RATIO] = "a change of clock ratio",
    [DISTURBANCE_CONTENTION] = "a shared core or an unsteady clock",
    [DISTURBANCE_HEAP] = "growth of the heap",
};

unsigned pass_read_disturbances(const struct pass *pass, size_t round)
{
    const struct disturbance_probes *probes = &pass->harness.disturbance_probes;
    const uint64_t *before = harness_get_disturbance_readings(&pass->harness, round);
    const uint64_t *after = harness_get_disturbance_readings(&pass->harness, round + 1);
    unsigned kinds = pass->run_exit.disturbance_mask;
    for (size_t i = 0; i < probes->count; i++) {
        const struct disturbance_probe *probe = &probes->items[i];
        /* The ratio falls while a core sleeps, and may still be rising when it is read. */
        if (probe->kind == DISTURBANCE_CLOCK_RATIO && pass->run_exit.has_sleep)
            continue;
        uint64_t changed = (before[i] ^ after[i]) & probe->probe.mask;
        if (changed || ((before[i] | after[i]) & probe->active_mask))
            kinds |= 1U << probe->kind;
        if (probe->kind == DISTURBANCE_SMI)
            pass->m->result.disturbances.smi_count += (after[i] - before[i]) & probe->probe.mask;
    }
    return kinds;
}

static double *get_column_values(const struct sample_buffer *samples, size_t column, size_t block)
{
    return samples->values + (2 * column + block) * samples->capacity;
}

static void store_sample(struct pass *pass, struct sample_buffer *samples, size_t round)
{
    if (samples->count == samples->capacity)
        return;
    const struct measurement *m = pass->m;
    uint64_t pauses[2];
    for (size_t block = 0; block < 2; block++) {
        pass->has_unpaired_markers |=
            !harness_get_pause_count(&pass->harness, round, block, &pauses[block]);
        for (size_t i = 0; i <= pass->column_count; i++) {
            const struct pass_column *column = &pass->columns[i];
            const struct event *event = &m->events[column->event];
            double value = (double)harness_get_count(&pass->harness, round, block, column->probe);
            if (event->perf_metric)
                value = perf_metrics_get_count(pass, column, round, block);
            if (pauses[block] > 0)
                value -= (double)pauses[block] *
                         pass_get_reference_cost(pass, PAIR_MARKERS, round, column->probe);
            if (i < pass->column_count)
                value *= column->is_estimated ? pass->cycles_per_tick : event->scale;
            double *values = get_column_values(samples, i, block);
            /* In a survey, a disturbed empty block would show as a kernel that ran fast. */
            if (block == 0 && samples->count > 0 && m->kernel->is_survey && !m->unroll.is_doubled)
                value = MIN(value, values[samples->count - 1]);
            values[samples->count] = value;
        }
    }
    for (size_t i = 0; i < pass->column_count; i++)
        if (m->events[pass->columns[i].event].perf_metric)
            perf_metrics_record_round(pass, &pass->columns[i], round);
    pass->pause_count = pauses[1] - pauses[0];
    samples->count++;
}

/* An emulator time-slices its CPUs, and counts the instructions of all of them on each one. */
static bool may_span_time_slices(const struct pass *pass, size_t round)
{
    const struct measurement *m = pass->m;
    return m->group && m->cpu->info.is_emulated &&
           MAX(pass_get_ticks(pass, round, 0), pass_get_ticks(pass, round, 1)) >
               seconds_to_ticks(m->cpu, EMULATED_TIME_SLICE_SECONDS);
}

void pass_add_round(struct pass *pass, size_t round)
{
    unsigned kinds = pass_read_disturbances(pass, round);
    if ((pass->pairs[PAIR_ADD].first_block && !pass_check_uncontended(pass, round)) ||
        may_span_time_slices(pass, round))
        kinds |= 1U << DISTURBANCE_CONTENTION;
    for (unsigned kind = 0; kind < DISTURBANCE_COUNT; kind++)
        pass->disturbed_by_kind[kind] += kinds >> kind & 1;
    pass->attempt_count++;
    pass->m->result.disturbances.ticks += pass->round_ticks;
    bool is_clean = !kinds || pass->m->kernel->is_survey;
    if (pass->cycles_per_tick > 0 || !pass->pairs[PAIR_ADD].first_block)
        store_sample(pass, is_clean ? &pass->clean : &pass->disturbed, round);
}

static bool is_clock(const struct pass *pass, size_t column)
{
    return pass->columns[column].probe == pass->clock_probe;
}

/* Returns the smallest difference of the two blocks that `column` can resolve. */
static double get_resolution(const struct pass *pass, size_t column)
{
    const struct cpu_context *cpu = pass->m->cpu;
    const struct event *event = &pass->m->events[pass->columns[column].event];
    if (cpu->info.is_emulated)
        return 0;
    double step = is_clock(pass, column) ? (double)cpu->clock_step : event->granularity;
    if (pass->columns[column].is_estimated)
        step *= pass->cycles_per_tick;
    if (!is_clock(pass, column) && pass->columns[column].event != EVENT_CYCLES)
        return step;
    /* A reload takes half a cycle in the shorter block, and may take none beside a copy. */
    double reload_count = 0;
    for (uint32_t mask = pass->m->unroll.reloaded_registers; mask; mask &= mask - 1)
        reload_count += pass_get_pair_copies(&pass->pairs[PAIR_KERNEL]);
    return step + (2.0 * MARKER_UNCERTAINTY_CYCLES * (double)pass->pause_count + reload_count);
}

/* Returns the cycles that the longer block has over the shorter, or 0 if they are not known yet. */
static double get_sample_cycles(const struct pass *pass, const struct sample_buffer *samples)
{
    const struct measurement *m = pass->m;
    for (size_t column = 0; column < pass->column_count; column++) {
        if (pass->columns[column].event != EVENT_CYCLES || samples->count == samples->first)
            continue;
        double minimums[2];
        for (size_t block = 0; block < 2; block++) {
            const double *values = get_column_values(samples, column, block);
            minimums[block] = values[samples->first];
            for (size_t i = samples->first; i < samples->count; i++)
                minimums[block] = MIN(minimums[block], values[i]);
        }
        return minimums[1] - minimums[0];
    }
    return m->result.counts[EVENT_CYCLES].summary.value *
           pass_get_pair_copies(&pass->pairs[PAIR_KERNEL]);
}

double pass_get_negligible_count(const struct pass *pass, const struct sample_buffer *samples,
                                 size_t column, double tolerance)
{
    size_t index = pass->columns[column].event;
    const struct event *event = &pass->m->events[index];
    if (index <= EVENT_INSTRUCTIONS || event->kind == EVENT_CLOCK || event->unit ||
        event->perf_metric)
        return 0;
    return MAX(tolerance / 2 * get_sample_cycles(pass, samples), STRAY_COUNTS);
}

struct series pass_get_series(const struct pass *pass, const struct sample_buffer *samples,
                              size_t column)
{
    const struct unroll_config *config = &pass->m->unroll;
    bool is_coarse = config->is_single || config->consumes_setup || pass->pause_count;
    struct series series = {
        .shorter = get_column_values(samples, column, 0) + samples->first,
        .longer = get_column_values(samples, column, 1) + samples->first,
        .count = samples->count - samples->first,
        .scratch = pass->scratch,
        .copies = pass_get_pair_copies(&pass->pairs[PAIR_KERNEL]),
        .is_doubled = config->is_doubled,
        .resolution = get_resolution(pass, column),
        .tolerance = is_coarse ? TOLERANCE_SINGLE : TOLERANCE,
    };
    series.negligible = pass_get_negligible_count(pass, samples, column, series.tolerance);
    if (pass->m->events[pass->columns[column].event].perf_metric)
        perf_metrics_set_resolution(&pass->columns[column], &series);
    return series;
}

/* The scatter of a survey's samples is its result, and does not make it noisy. */
static bool is_noisy(const struct measurement *m, enum stability stability)
{
    if (m->kernel->is_survey)
        return stability == STABILITY_COARSE || stability == STABILITY_NEGATIVE;
    return stability != STABILITY_STEADY;
}

static void report_instability(struct measurement *m, const char *name,
                               const struct summary *summary)
{
    double first = summary->first, second = summary->second;
    if (summary->stability == STABILITY_BIMODAL)
        status_mark_noisy(&m->status, "%s has two peaks, near %.2f (%.0f%% of samples) and %.2f",
                          name, first, 100 * summary->first_peak_fraction, second);
    if (summary->stability == STABILITY_DRIFT)
        status_mark_noisy(&m->status, "%s drifts from %.2f to %.2f", name, first, second);
    if (summary->stability == STABILITY_SPREAD)
        status_mark_noisy(&m->status, "%s did not settle: it lies between %.2f and %.2f", name,
                          first, second);
    if (summary->stability == STABILITY_COARSE)
        status_mark_noisy(&m->status, "too short to time: %s is only good to within %.2f", name,
                          summary->uncertainty);
    if (summary->stability == STABILITY_NEGATIVE)
        status_mark_noisy(&m->status,
                          "%s is negative, as the longer block counted %.0f and the shorter "
                          "%.0f: make every copy do the same work, or give --single",
                          name, summary->block_medians[1], summary->block_medians[0]);
}

static void save_raw_samples(struct measurement *m, struct event_result *count,
                             const struct series *series)
{
    count->sample_count = series->count;
    count->samples = arena_alloc(&m->arena, series->count * sizeof(double));
    for (size_t i = 0; i < series->count; i++)
        count->samples[i] = (series->longer[i] - series->shorter[i]) / series->copies;
}

/* Rejects `event` if its counter, such as an energy counter, updates too seldom for one sample. */
static bool check_duration(const struct pass *pass, struct event *event)
{
    const struct measurement *m = pass->m;
    uint64_t ticks = pass_get_ticks(pass, 0, 1);
    uint64_t required = seconds_to_ticks(m->cpu, 0.9 * event->min_seconds);
    ticks /= m->unroll.is_doubled ? 2 : 1;
    double milliseconds = 1000 * event->min_seconds;
    if (ticks < required)
        return event_reject(event, "the event needs samples of %.0f ms: raise --loop, or omit it",
                            milliseconds);
    if (ticks / MAX(pass->pause_count, 1) < required)
        return event_reject(event, "the event needs %.0f ms between pauses", milliseconds);
    return true;
}

static void reduce_column(struct pass *pass, const struct sample_buffer *samples, size_t column)
{
    struct measurement *m = pass->m;
    struct event *event = &m->events[pass->columns[column].event];
    struct event_result *count = &m->result.counts[pass->columns[column].event];
    struct series series = pass_get_series(pass, samples, column);
    if (series.count == 0) {
        snprintf(event->reason, sizeof(event->reason), "no sample could be timed");
        return;
    }
    if (pass->columns[column].is_estimated && pass->run_exit.has_sleep) {
        snprintf(event->reason, sizeof(event->reason),
                 "no counter, and the clock runs on while the core sleeps: see ticks");
        return;
    }
    if (!check_duration(pass, event) ||
        (event->perf_metric && !perf_metrics_check_reset(pass, &pass->columns[column])))
        return;
    count->is_valid = true;
    count->is_from_clock = is_clock(pass, column);
    count->summary = stats_summarize(&series, m->input->options.statistic);
    count->is_noisy = pass->is_all_noisy || is_noisy(m, count->summary.stability);
    if (count->is_noisy)
        report_instability(m, event->name, &count->summary);
    if (m->input->options.raw || m->kernel->expectation_count > 0)
        save_raw_samples(m, count, &series);
}

static void reduce_duration(const struct pass *pass, const struct sample_buffer *samples)
{
    struct measurement *m = pass->m;
    struct event_result *duration = &m->result.duration;
    struct series series = pass_get_series(pass, samples, pass->column_count);
    *duration = (struct event_result){.is_valid = series.count > 0, .is_from_clock = true};
    if (!duration->is_valid)
        return;
    duration->summary = stats_summarize(&series, m->input->options.statistic);
    duration->is_noisy = pass->is_all_noisy || is_noisy(m, duration->summary.stability);
}

/* Returns the samples to report. If too few are clean, marks all counts of the pass as noisy. */
static const struct sample_buffer *choose_samples(struct pass *pass)
{
    struct measurement *m = pass->m;
    size_t clean = pass->clean.count - pass->clean.first;
    size_t dropped = pass->attempt_count - pass->clean.count;
    bool is_fixed = m->input->options.sample_count != AUTOMATIC;
    size_t required = dropped > clean ? m->input->sampling->min_samples : MIN_SCATTER_SAMPLES;
    /* An emulator repeats its counts exactly, so one sample is as good as many. */
    if (is_fixed)
        required = MAX(pass->clean.capacity, m->cpu->info.is_emulated ? 0 : MIN_SCATTER_SAMPLES);
    pass->is_all_noisy = clean < required || pass->is_warm_up_short;
    m->cpu->is_contended = clean < required && dropped > clean;
    m->result.is_disturbed |= m->cpu->is_contended;
    if (!pass->is_all_noisy)
        return &pass->clean;

    unsigned dominant = 0;
    for (unsigned kind = 0; kind < DISTURBANCE_COUNT; kind++)
        if (pass->disturbed_by_kind[kind] > pass->disturbed_by_kind[dominant])
            dominant = kind;
    if (pass->is_warm_up_short)
        status_mark_noisy(&m->status, "only %zu rounds of --warm-up %lu fit in --timeout",
                          pass->warm_up_count, m->input->options.warm_up_count);
    if (clean == pass->clean.capacity)
        status_mark_noisy(&m->status, "--samples %zu cannot show the scatter: give at least %d",
                          clean, MIN_SCATTER_SAMPLES);
    if (dropped > 0 && (!is_fixed || dropped > clean || pass->has_stopped_waiting))
        status_mark_noisy(&m->status, "%zu of %zu samples were disturbed, most by %s", dropped,
                          pass->attempt_count, disturbance_names[dominant]);
    status_mark_noisy(&m->status, "only %zu samples fit in the timeout", clean);
    return clean >= MIN(pass->disturbed.count, MIN_SCATTER_SAMPLES) ? &pass->clean
                                                                    : &pass->disturbed;
}

unsigned pass_get_loop_cycles(const struct measurement *m)
{
    if (m->kernel->benchmark_address)
        return 0;
    bool is_padded = m->unroll.is_realigned &&
                     m->unroll.factor * m->memory.linker.body_size % m->input->options.align != 0;
    bool has_vector_counter =
        m->input->options.readings == READINGS_REGISTERS && m->kernel->loop_register < 0;
    return (has_vector_counter ? VECTOR_LOOP_CYCLES
                               : emit_get_loop_cycles(m->kernel->loop_register)) +
           (is_padded ? PADDING_CYCLES : 0);
}

/* Copies that take less time than the loop around them overlap with it, which hides their cost. */
static void check_loop_overhead(struct measurement *m)
{
    struct event_result *cycles = &m->result.counts[EVENT_CYCLES];
    unsigned rewind_cycles = m->memory.block.rewound_registers ? emit_rewind_cycles : 0;
    double iteration_cycles = cycles->summary.value * (double)m->unroll.factor;
    if (m->unroll.loop_count > 1 && m->memory.linker.body_size > 0 && cycles->is_valid &&
        !m->cpu->info.is_emulated && !m->kernel->benchmark_address &&
        iteration_cycles < MAX(pass_get_loop_cycles(m), rewind_cycles)) {
        cycles->is_noisy = m->result.duration.is_noisy = true;
        status_mark_noisy(&m->status, "the loop hides the cost of so few copies; raise --unroll");
    }
}

/*
 * The driver detects the overflow of a narrow counter. A wide one can wrap only in a very long
 * sample.
 */
static bool may_have_wrapped(const struct pass *pass, const struct event *event)
{
    uint64_t ticks = pass_get_ticks(pass, 0, 1);
    return pass->m->cpu->pmu.state.overflowed & BIT(event->counter) ||
           (event->probe.mask > UINT32_MAX && ticks > event->probe.mask / MAX_EVENTS_PER_TICK);
}

/* Rejects each count that may have wrapped, since it would look like a small one. */
static void check_overflow(const struct pass *pass)
{
    struct measurement *m = pass->m;
    for (size_t i = 0; i < m->event_count; i++) {
        struct event *event = &m->events[i];
        if (event->kind != EVENT_COUNTER || !event_is_in_pass(event, pass->index) ||
            !may_have_wrapped(pass, event))
            continue;
        m->result.counts[i] = (struct event_result){};
        event_reject(event,
                     "the count may have overflowed its counter of %u bits: shorten the kernel, or "
                     "lower --unroll or --loop",
                     m->cpu->pmu.width);
    }
}

void pass_reduce(struct pass *pass)
{
    struct measurement *m = pass->m;
    const struct sample_buffer *samples = choose_samples(pass);
    /* Estimated cycles, the last column, are reduced first: only the first message is kept. */
    bool is_estimated = pass->pairs[PAIR_ADD].first_block != 0;
    for (size_t i = 0; i < pass->column_count; i++)
        reduce_column(pass, samples, (i + pass->column_count - is_estimated) % pass->column_count);
    if (pass->index == 0)
        reduce_duration(pass, samples);
    check_overflow(pass);
    check_loop_overhead(m);

    m->result.sample_count = MIN(m->result.sample_count, samples->count - samples->first);
    m->result.warm_up_count = MIN(m->result.warm_up_count, pass->warm_up_count + samples->first);
    struct disturbance_counts *total = &m->result.disturbances;
    unsigned contention_mask = is_estimated ? 1U << DISTURBANCE_CONTENTION : 0;
    total->visible_mask &= pass->harness.disturbance_probes.detectable_mask | contention_mask;
    if (pass->run_exit.has_sleep)
        total->visible_mask &= ~(1U << DISTURBANCE_CLOCK_RATIO);
    total->dropped_count += pass->attempt_count - pass->clean.count;
    for (unsigned kind = 0; kind < DISTURBANCE_COUNT; kind++)
        total->by_kind[kind] += pass->disturbed_by_kind[kind];
}
