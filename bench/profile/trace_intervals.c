/* Traces a long kernel: interrupts read the counters, and their own overhead is subtracted. */
#include "bench/codegen/reference_kernels.h"
#include "bench/profile/trace.h"
#include "lib/libc.h"

#define DEFAULT_POINTS 100
#define MIN_POINTS 4
#define MAX_ATTEMPTS 5
/* An interrupt's overhead is measured on a chain of additions, as the median of several trials. */
#define CHAIN_UNROLL 240
#define INITIAL_ITERATIONS 16
#define TRIAL_INTERVALS 16
#define TRIAL_COUNT 5

/* The harness's probes are a bracket, the events, the clock and another bracket. */
enum { INNER_BRACKET, FIRST_COLUMN };

struct tracer {
    struct sampler sampler; /* first, so that handle_interrupt() can cast it to the tracer */
    struct trace *trace;
    struct harness harness;
    bool is_loaded;
    size_t column_count;    /* the events and the clock */
    double events_per_tick; /* the rate of the sampler's event, or 1 for the timer */
    uint64_t period;
    uint64_t last_readings[TRACE_MAX_EVENTS + 1];
    bool is_disturbed; /* an interrupt arrived among the harness's own readings */
};

static double *get_column(const struct tracer *tracer, struct trace_point *point, size_t column)
{
    return column + 1 == tracer->column_count ? &point->time : &point->counts[column];
}

static void add_point(struct tracer *tracer, const uint64_t *readings)
{
    struct trace *trace = tracer->trace;
    struct trace_point *point = &trace->points[trace->point_count++];
    *point = point[-1];
    for (size_t i = 0; i < tracer->column_count; i++) {
        uint64_t last = point - 1 == trace->points
                            ? harness_get_live_reading(&tracer->harness, false, FIRST_COLUMN + i)
                            : tracer->last_readings[i];
        *get_column(tracer, point, i) +=
            (double)((readings[i] - last) & tracer->harness.probes[FIRST_COLUMN + i].mask);
    }
}

static void read_columns(const struct tracer *tracer, uint64_t *readings)
{
    for (size_t i = 0; i < tracer->column_count; i++)
        readings[i] = probe_read(&tracer->harness.probes[FIRST_COLUMN + i]);
}

/* Events between this handler's two sets of readings are excluded, such as those of rearming. */
static void handle_interrupt(struct sampler *sampler, const struct interrupted_frame *)
{
    struct tracer *tracer = (struct tracer *)sampler;
    struct trace *trace = tracer->trace;
    uint64_t readings[TRACE_MAX_EVENTS + 1];
    read_columns(tracer, readings);
    if (sampling_is_in_block(&tracer->harness, INNER_BRACKET) &&
        trace->point_count <= TRACE_MAX_POINTS)
        add_point(tracer, readings);
    else if (sampling_is_in_block(&tracer->harness, FIRST_COLUMN + tracer->column_count))
        tracer->is_disturbed = true;
    platform_schedule_interrupt(trace->m->cpu, tracer->period);
    if (sampling_is_in_block(&tracer->harness, INNER_BRACKET))
        read_columns(tracer, tracer->last_readings);
}

/* Fills in the points of one execution, with an interrupt every `interval` ticks, or none for 0. */
static bool run_once(struct tracer *tracer, double interval)
{
    struct trace *trace = tracer->trace;
    uint64_t ends[TRACE_MAX_EVENTS + 1];
    tracer->period = (uint64_t)(interval * tracer->events_per_tick);
    for (uint64_t attempt = 0, seed = 0; attempt < MAX_ATTEMPTS; attempt++) {
        trace->points[0] = (struct trace_point){};
        trace->point_count = 1;
        tracer->is_disturbed = false;
        uint64_t first = attempt ? sampling_jitter_period(&seed, tracer->period) : tracer->period;
        if (!sampling_run_rounds(trace->m, &tracer->harness, 1, first))
            return false;
        for (size_t i = 0; i < tracer->column_count; i++)
            ends[i] = harness_get_live_reading(&tracer->harness, true, FIRST_COLUMN + i);
        add_point(tracer, ends);
        if (!tracer->is_disturbed && !trace->m->status.counters_lost)
            return true;
    }
    return status_fail(&trace->m->status, STATUS_ERROR,
                       "each of %d attempts to trace the kernel was disturbed", MAX_ATTEMPTS);
}

static bool load_block(struct tracer *tracer, struct block block, uint64_t iteration_count)
{
    if (tracer->is_loaded)
        harness_unload(&tracer->harness);
    tracer->is_loaded =
        sampling_load_block(tracer->trace->m, &tracer->harness, block, iteration_count);
    return tracer->is_loaded;
}

/* Sets each column of `result` to the median over the trials of (total - `base`) per interrupt. */
static bool run_trials(struct tracer *tracer, double interval, struct trace_point base,
                       struct trace_point *result)
{
    struct trace *trace = tracer->trace;
    double values[TRACE_MAX_EVENTS + 1][TRIAL_COUNT];
    for (size_t trial = 0; trial < TRIAL_COUNT; trial++) {
        if (!run_once(tracer, interval))
            return false;
        struct trace_point *end = &trace->points[trace->point_count - 1];
        for (size_t i = 0; i < tracer->column_count; i++)
            values[i][trial] = (*get_column(tracer, end, i) - *get_column(tracer, &base, i)) /
                               (double)MAX(trace->point_count - 2, 1);
    }
    for (size_t i = 0; i < tracer->column_count; i++)
        *get_column(tracer, result, i) = MAX(stats_get_median(values[i], TRIAL_COUNT), 0);
    return true;
}

struct overhead {
    struct trace_point readings, interrupt;
};

static bool measure_overhead(struct tracer *tracer, struct overhead *overhead)
{
    struct measurement *m = tracer->trace->m;
    struct linker *linker = arena_alloc(&m->arena, sizeof(*linker));
    linker_init(&m->arena, linker, reference_create_item(&m->arena, REFERENCE_ADD),
                &(struct error){});
    struct trace_point zero = {}, uninterrupted;
    struct block empty = {.linker = linker};
    struct block chain = {.linker = linker, .copies = CHAIN_UNROLL, .is_looped = true};
    double interval = (double)trace_get_min_interval(m->cpu);
    if (!load_block(tracer, empty, 1) || !run_trials(tracer, 0, zero, &overhead->readings))
        return false;
    if (!load_block(tracer, chain, INITIAL_ITERATIONS) ||
        !run_trials(tracer, 0, overhead->readings, &uninterrupted))
        return false;
    m->memory.control->iteration_counts[0] = 1 + (uint64_t)(INITIAL_ITERATIONS * TRIAL_INTERVALS *
                                                            interval / MAX(uninterrupted.time, 1));
    return run_trials(tracer, 0, zero, &uninterrupted) &&
           run_trials(tracer, interval, uninterrupted, &overhead->interrupt);
}

/* An inner point includes half of the harness's readings, and half of its own interrupt. */
static void subtract_overhead(struct tracer *tracer, struct overhead *overhead)
{
    struct trace *trace = tracer->trace;
    size_t last = trace->point_count - 1;
    double ns_per_tick = 1e9 / (double)trace->m->cpu->clock_hz;
    for (size_t i = 0; i < tracer->column_count; i++) {
        double readings = *get_column(tracer, &overhead->readings, i);
        double interrupt = *get_column(tracer, &overhead->interrupt, i);
        double *end = get_column(tracer, &trace->points[last], i), previous = 0;
        *end = MAX(*end - readings - interrupt * (double)(last - 1), 0);
        for (size_t k = 1; k < last; k++) {
            double *value = get_column(tracer, &trace->points[k], i);
            *value -= readings / 2 + interrupt * ((double)k - 0.5);
            previous = *value = MIN(MAX(*value, previous), *end);
        }
    }
    for (size_t k = 1; k <= last; k++)
        trace->points[k].time = (double)(uint64_t)(trace->points[k].time * ns_per_tick);
}

/* After the subtraction an interval can have no duration. This merges it with a neighbor. */
static void drop_empty_intervals(struct trace *trace)
{
    struct trace_point *kept = trace->points, *end = &trace->points[trace->point_count - 1];
    for (const struct trace_point *point = kept + 1; point < end; point++)
        if (point->time > kept->time && point->time < end->time)
            *++kept = *point;
    *++kept = *end;
    trace->point_count = (size_t)(kept - trace->points) + 1;
}

static bool run_tracer(struct tracer *tracer, double interval)
{
    struct trace *trace = tracer->trace;
    struct harness *harness = &tracer->harness;
    struct overhead overhead;
    harness->probes[harness->probe_count++] = sampling_bracket_probe;
    for (size_t i = 0; i < trace->event_count; i++)
        harness->probes[harness->probe_count++] =
            trace->events[i].reason[0] ? harness_clock_probe : trace->events[i].probe;
    harness->probes[harness->probe_count++] = harness_clock_probe;
    harness->probes[harness->probe_count++] = sampling_bracket_probe;
    tracer->column_count = trace->event_count + 1;
    if (!measure_overhead(tracer, &overhead) ||
        !load_block(tracer, trace->block, trace->iteration_count))
        return false;
    /* The first execution warms up the kernel, since the trials have run in between. */
    if (!run_once(tracer, 0) || !run_once(tracer, interval))
        return false;
    subtract_overhead(tracer, &overhead);
    drop_empty_intervals(trace);
    if (trace->point_count <= 2)
        trace->failure_reason = "no interrupt arrived while the kernel ran";
    return true;
}

bool trace_at_intervals(struct trace *trace)
{
    struct measurement *m = trace->m;
    double ticks = (double)trace->timing.block_ticks;
    double min_interval = (double)trace_get_min_interval(m->cpu);
    if (ticks < MIN_POINTS * min_interval) {
        trace->failure_reason = "the kernel is too short for interrupts; lengthen it with --loop";
        return true;
    }
    double cycles = m->result.counts[EVENT_CYCLES].summary.value *
                    (double)(trace->block.copies * trace->iteration_count);
    double cycles_per_tick = MAX(cycles, 1) / ticks;
    uint64_t period = m->input->options.period;
    double target_interval = period ? (double)period / cycles_per_tick : ticks / DEFAULT_POINTS;
    /* The factor of 2 leaves capacity for an execution that takes longer. */
    double interval = MAX(target_interval, MAX(min_interval, 2 * ticks / TRACE_MAX_POINTS));
    trace->is_period_raised = period && interval > target_interval;

    struct tracer *tracer = arena_alloc(&m->arena, sizeof(*tracer));
    *tracer = (struct tracer){
        .sampler = {.event = platform_has_timer() ? nullptr : &trace->events[EVENT_CYCLES],
                    .on_sample = handle_interrupt},
        .trace = trace,
        .events_per_tick = platform_has_timer() ? 1 : cycles_per_tick,
    };
    trace->failure_reason =
        platform_open_sampler(m->cpu, &tracer->sampler, trace->events, trace->event_count, 0);
    bool ok = trace->failure_reason || run_tracer(tracer, interval);
    if (tracer->is_loaded)
        harness_unload(&tracer->harness);
    platform_close_sampler(m->cpu);
    return ok;
}
