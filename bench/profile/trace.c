/* Chooses the tracing method, divides the events among traces, and writes the records. */
#include "bench/profile/trace.h"

#include "bench/measure/hosted_kernel.h"
#include "lib/libc.h"
#include "pmu/overflow.h"

#define MAX_REQUESTED_EVENTS 64
/* A kernel that lasts this many minimum intervals is traced by interrupts. */
#define LONG_INTERVALS 100

#define CYCLES_NOTE "Each point is the median of separate executions, frozen at that cycle."
#define INTERVALS_NOTE "Interrupts read the counters, and their overhead is subtracted."
#define PERIOD_NOTE " --period was raised to limit the number of points."

struct pending_event {
    struct event event;
    bool is_traced;
};

static bool measure_duration(struct trace *trace)
{
    struct measurement *m = trace->m;
    struct harness *harness = arena_alloc(&m->arena, sizeof(*harness));
    size_t probe = harness_add_probe(harness, harness_clock_probe);
    if (!sampling_load_block(m, harness, trace->block, trace->iteration_count))
        return false;
    bool ok = sampling_time_rounds(m, harness, probe, &trace->timing);
    harness_unload(harness);
    return ok;
}

/* Returns why `cpu` cannot freeze its counters, or else null with the mask in `*counters`. */
static const char *get_no_freeze_reason(const struct cpu_context *cpu, uint64_t *counters)
{
    if (!cpu->is_privileged || cpu->job->measure.ring == RING_3)
        return "a freeze of the counters needs ring 0 in an image, on Intel";
    return pmu_check_freeze_support(&cpu->pmu, counters);
}

/* Adds `event` to `trace` if all events then still fit in one pass. Returns true if it did. */
static bool try_add_event(struct trace *trace, const struct event *event)
{
    struct event assigned[TRACE_MAX_EVENTS];
    size_t count = trace->event_count + 1;
    if (count > TRACE_MAX_EVENTS)
        return false;
    memcpy(assigned, trace->events, trace->event_count * sizeof(*assigned));
    assigned[count - 1] = *event;
    bool fits = pmu_assign_counters(&trace->m->cpu->pmu, assigned, count) == 1;
    for (size_t i = 0; i < count; i++)
        fits &= !assigned[i].reason[0];
    if (fits)
        trace->events[trace->event_count++] = *event;
    return fits;
}

static void resolve_event(const struct trace *trace, size_t index, const uint64_t *freeze_counters,
                          struct event *event)
{
    const struct measurement *m = trace->m;
    pmu_resolve_event(&m->cpu->pmu, m->events[index].name, event);
    if (m->events[index].reason[0])
        event_reject(event, "%s", m->events[index].reason);
    if (event->perf_metric || (freeze_counters && event->kind != EVENT_COUNTER))
        event_reject(event, "the event is not on a counter that can be traced");
    if (seconds_to_ticks(m->cpu, event->min_seconds) > trace->timing.block_ticks / LONG_INTERVALS)
        event_reject(event, "the event needs longer intervals than the trace has");
    event->counters &= freeze_counters ? *freeze_counters : UINT64_MAX;
}

static void write_column(const struct trace *trace, size_t index, struct text *out)
{
    const struct event *event = &trace->events[index];
    json_open_array(out, event->name);
    for (size_t i = 0; i < trace->point_count; i++) {
        double count = trace->points[i].counts[index];
        json_put_real(out, nullptr, (double)(uint64_t)(count + 0.5) * event->scale);
    }
    json_close_array(out);
}

static void put_reason(const struct event *event, struct text *out)
{
    if (event->reason[0])
        json_put_string(out, event->name, event->reason);
}

static void write_record(const struct trace *trace, bool by_cycle,
                         const struct pending_event *pending, struct text *out)
{
    struct measurement *m = trace->m;
    enum count_source source = m->cpu->info.is_emulated ? SOURCE_EMULATED : SOURCE_PMU;
    const char *note = by_cycle ? CYCLES_NOTE : INTERVALS_NOTE;
    size_t start = sampling_open_record(m, "trace", out);
    json_put_string(out, "axis", by_cycle ? "cycles" : "ns");
    json_put_string(out, "source", count_source_get_name(source));
    json_put_integer(out, "copies", (int64_t)(trace->block.copies * trace->iteration_count));
    json_put_string(out, "note",
                    trace->is_period_raised ? arena_printf(&m->arena, "%s" PERIOD_NOTE, note)
                                            : note);
    json_open_array(out, "at");
    for (size_t i = 0; i < trace->point_count; i++)
        json_put_integer(out, nullptr, (int64_t)trace->points[i].time);
    json_close_array(out);
    json_open(out, "counts");
    for (size_t i = by_cycle ? EVENT_INSTRUCTIONS : 0; i < trace->event_count; i++)
        if (!trace->events[i].reason[0])
            write_column(trace, i, out);
    json_close(out);
    json_open(out, "left_out");
    for (size_t i = 0; i < trace->event_count; i++)
        put_reason(&trace->events[i], out);
    for (size_t i = 0; i < m->event_count; i++)
        put_reason(&pending[i].event, out);
    json_close(out);
    record_close(out, start);
}

/* Selects cycles, instructions and as many pending events as fit. Returns true if some remain. */
static bool choose_events(struct trace *trace, struct pending_event *pending)
{
    bool has_more = false;
    trace->event_count = 0;
    for (size_t i = 0; i < trace->m->event_count; i++) {
        struct event *event = &pending[i].event;
        bool is_minimal_set = trace->event_count <= EVENT_INSTRUCTIONS + 1;
        if (event->reason[0] || (pending[i].is_traced && i > EVENT_INSTRUCTIONS))
            continue;
        pending[i].is_traced = try_add_event(trace, event);
        if (!pending[i].is_traced && is_minimal_set)
            event_reject(event,
                         "the event does not fit on the counters beside cycles and instructions");
        has_more |= !pending[i].is_traced && !is_minimal_set;
    }
    pmu_assign_counters(&trace->m->cpu->pmu, trace->events, trace->event_count);
    return has_more;
}

/*
 * Writes traces of all events, by freezing `*freeze_counters` unless that is null. Stops if
 * `failure_reason` is set. Returns false if the measurement stopped.
 */
static bool trace_events(struct trace *trace, const uint64_t *freeze_counters, struct text *out)
{
    struct measurement *m = trace->m;
    struct pending_event *pending = arena_alloc(&m->arena, m->event_count * sizeof(*pending));
    for (size_t i = 0; i < m->event_count; i++)
        resolve_event(trace, i, freeze_counters, &pending[i].event);
    trace->failure_reason = nullptr;
    for (bool has_more = true; has_more && !trace->failure_reason;) {
        has_more = choose_events(trace, pending);
        for (size_t i = EVENT_INSTRUCTIONS + 1; i-- > 0;)
            if (pending[i].event.reason[0])
                trace->failure_reason = pending[i].event.reason;
        if (!trace->failure_reason &&
            !(freeze_counters ? trace_by_cycle : trace_at_intervals)(trace))
            return false;
        if (!trace->failure_reason)
            write_record(trace, freeze_counters, pending, out);
    }
    return true;
}

static bool trace_kernel(struct measurement *m, struct text *out)
{
    const struct measure_options *options = &m->input->options;
    struct trace *trace = arena_alloc(&m->arena, sizeof(*trace));
    uint64_t loop =
        options->loop_count == AUTOMATIC || m->unroll.is_single ? 0 : options->loop_count;
    *trace = (struct trace){
        .m = m,
        .block = {.linker = &m->memory.linker,
                  .copies =
                      options->unroll == AUTOMATIC ? hosted_get_batch_size(m) : m->unroll.factor,
                  .is_looped = loop != 0,
                  .is_cold = options->cache == CACHE_COLD},
        .iteration_count = MAX(loop, 1),
        .points = arena_alloc(&m->arena, (TRACE_MAX_POINTS + 2) * sizeof(*trace->points)),
    };
    if (!measure_duration(trace))
        return false;

    uint64_t counters;
    const char *no_freeze_reason = nullptr;
    if (trace->timing.block_ticks < LONG_INTERVALS * trace_get_min_interval(m->cpu)) {
        no_freeze_reason = get_no_freeze_reason(m->cpu, &counters);
        if (!no_freeze_reason && !trace_events(trace, &counters, out))
            return false;
        no_freeze_reason = no_freeze_reason ? no_freeze_reason : trace->failure_reason;
        if (!no_freeze_reason)
            return true;
    }
    if (!trace_events(trace, nullptr, out))
        return false;
    if (trace->failure_reason)
        sampling_set_error(m, "%s%s%s", trace->failure_reason,
                           no_freeze_reason ? "; not cycle by cycle, as " : "",
                           no_freeze_reason ? no_freeze_reason : "");
    return true;
}

static bool is_counted(const struct measurement *m, size_t event)
{
    return m->result.counts[event].is_valid && !m->result.counts[event].is_from_clock;
}

bool trace_run(struct measurement *m, struct text *out)
{
    size_t event = is_counted(m, EVENT_CYCLES) ? EVENT_INSTRUCTIONS : EVENT_CYCLES;
    if (!is_counted(m, event))
        sampling_set_error(m, "counters are required: %s", m->events[event].reason);
    else if (m->memory.linker.has_markers)
        sampling_set_error(m, "the kernel pauses its counting");
    else if (m->event_count > MAX_REQUESTED_EVENTS)
        sampling_set_error(m, "at most %d events can be traced; give fewer to -e",
                           MAX_REQUESTED_EVENTS);
    else
        return trace_kernel(m, out);
    return true;
}
