/*
 * Traces a short kernel on Intel. The kernel runs once for each point, and an overflow of the cycle
 * counter freezes all counters there. No code waits for the freeze, so a missing one costs no time.
 */
#include "bench/profile/trace.h"
#include "lib/libc.h"
#include "pmu/overflow.h"

#define MAX_SINGLE_STEP_CYCLES 1000
#define DEFAULT_POINTS 200
#define MIN_POINTS 4
#define MAX_REPEATS 101
/* Each run starts with empty TLBs, so the counters start only in the last of its rounds. */
#define ROUND_COUNT 3
/* Counters freeze a few cycles after the overflow, and never as many as this. */
#define MAX_FREEZE_SKID 256
/* Limits for one repeat of one point. */
#define MAX_RUNS 32
#define MAX_FAILED_FREEZES 4
/* The points that the two binary searches for the kernel's start and end may need. */
#define SEARCH_POINTS 48

struct stepper {
    struct trace *trace;
    struct harness harness; /* its probes are the events, and cycles again */
    struct register_write start;
    size_t repeat_count;
};

static uint64_t get_count(const struct stepper *stepper, size_t probe)
{
    return harness_get_count(&stepper->harness, ROUND_COUNT - 1, 0, probe);
}

static bool has_frozen_on_time(const struct stepper *stepper, uint64_t cycles)
{
    /* Two equal readings of cycles show a freeze. Near the end, the readings may precede it. */
    uint64_t reached = get_count(stepper, EVENT_CYCLES);
    if (reached == get_count(stepper, stepper->trace->event_count))
        return reached >= cycles;
    return cycles != 1 && reached <= cycles + MAX_FREEZE_SKID;
}

/* Repeats a run until one has no SMI and freezes after `cycles`, or never if `cycles` is 0. */
static bool run_until_frozen(struct stepper *stepper, uint64_t cycles)
{
    struct trace *trace = stepper->trace;
    struct measurement *m = trace->m;
    struct pmu *pmu = &m->cpu->pmu;
    unsigned failure_count = 0;
    for (unsigned run = 0; run < MAX_RUNS && failure_count < MAX_FAILED_FREEZES; run++) {
        uint64_t smi_count = pmu_read_smi_count(pmu);
        m->memory.control->iteration_counts[1] = stepper->start.value;
        memset(&m->memory.control->iteration_counts[2], 0, (ROUND_COUNT - 1) * sizeof(uint64_t));
        pmu_set_freeze_period(pmu, &trace->events[EVENT_CYCLES], cycles);
        if (!sampling_run_rounds(m, &stepper->harness, ROUND_COUNT, 0))
            return false;
        if (pmu_read_smi_count(pmu) != smi_count)
            continue;
        if (!cycles || has_frozen_on_time(stepper, cycles))
            return true;
        failure_count++;
    }
    trace->failure_reason = failure_count ? "the counters did not freeze on an overflow"
                                          : "an SMI interrupted every execution for one point";
    return false;
}

/*
 * Sets `point` to the median counts after `cycles`, or at the end for 0. Returns false on failure.
 */
static bool count_until(struct stepper *stepper, uint64_t cycles, struct trace_point *point)
{
    struct trace *trace = stepper->trace;
    double values[TRACE_MAX_EVENTS][MAX_REPEATS];
    for (size_t repeat = 0; repeat < stepper->repeat_count; repeat++) {
        if (!run_until_frozen(stepper, cycles))
            return false;
        for (size_t i = 0; i < trace->event_count; i++)
            values[i][repeat] = (double)get_count(stepper, i);
    }
    for (size_t i = 0; i < trace->event_count; i++)
        point->counts[i] = stats_get_median(values[i], stepper->repeat_count);
    return true;
}

/* Raises `*low` to the first cycle, up to `high`, by which `instructions` have retired. */
static bool find_retirement(struct stepper *stepper, double instructions, uint64_t *low,
                            uint64_t high)
{
    while (*low < high) {
        struct trace_point point = {};
        uint64_t middle = (*low + high) / 2;
        if (!count_until(stepper, middle, &point))
            return false;
        if (point.counts[EVENT_INSTRUCTIONS] >= instructions)
            high = middle;
        else
            *low = middle + 1;
    }
    return true;
}

static uint64_t get_max_runs(const struct trace *trace)
{
    return measurement_get_timeout_ticks(trace->m) / 2 / (ROUND_COUNT * trace->timing.round_ticks);
}

static uint64_t choose_step(struct stepper *stepper, uint64_t length)
{
    struct trace *trace = stepper->trace;
    uint64_t requested = trace->m->input->options.period;
    uint64_t default_step = length <= MAX_SINGLE_STEP_CYCLES ? 1 : length / DEFAULT_POINTS;
    uint64_t max_points =
        MIN(get_max_runs(trace) / stepper->repeat_count - SEARCH_POINTS, TRACE_MAX_POINTS);
    uint64_t step = MAX(requested ?: default_step, (length + max_points - 1) / max_points);
    trace->is_period_raised = requested && step > requested;
    return step;
}

/*
 * Takes points from the retirement of the fence before the kernel to that of its last instruction.
 */
static bool sample_points(struct stepper *stepper, double empty_instructions)
{
    struct trace *trace = stepper->trace;
    struct trace_point total = {}, zero = {}, *point = trace->points;
    if (!count_until(stepper, 0, &total))
        return false;
    uint64_t before = trace->m->memory.control->result -
                      harness_get_live_reading(&stepper->harness, false, EVENT_INSTRUCTIONS);
    double prologue_count =
        (double)(before & trace->events[EVENT_INSTRUCTIONS].probe.mask) + emit_counter_start_tail;
    double body_count = total.counts[EVENT_INSTRUCTIONS] - empty_instructions;
    uint64_t first = 1, limit = (uint64_t)total.counts[EVENT_CYCLES];
    if (!count_until(stepper, 1, &zero) || !find_retirement(stepper, prologue_count, &first, limit))
        return false;
    if (zero.counts[EVENT_INSTRUCTIONS] > prologue_count) {
        trace->failure_reason = "the counters freeze too late";
        return false;
    }
    uint64_t last = first;
    if (!find_retirement(stepper, prologue_count + body_count, &last, limit) ||
        !count_until(stepper, first, &zero))
        return false;
    *point = (struct trace_point){};
    for (uint64_t cycle = first, step = choose_step(stepper, last - first); cycle < last; point++) {
        cycle = MIN(cycle + step, last);
        if (!count_until(stepper, cycle, &point[1]))
            return false;
        point[1].time = (double)(cycle - first);
        for (size_t i = 0; i < trace->event_count; i++)
            point[1].counts[i] = MAX(point[1].counts[i] - zero.counts[i], point->counts[i]);
        point[1].counts[EVENT_INSTRUCTIONS] = MIN(point[1].counts[EVENT_INSTRUCTIONS], body_count);
    }
    trace->point_count = (size_t)(point - trace->points) + 1;
    return true;
}

static void run_stepper(struct stepper *stepper)
{
    struct trace *trace = stepper->trace;
    struct measurement *m = trace->m;
    struct harness *harness = &stepper->harness;
    struct trace_point empty = {};
    for (size_t i = 0; i <= trace->event_count; i++) {
        const struct event *event = &trace->events[i % trace->event_count];
        harness->probes[harness->probe_count++] =
            event->reason[0] ? harness_clock_probe : event->probe;
    }
    harness->starter = (struct counter_start){.msr = stepper->start.index,
                                              .value_slots = CONTROL(iteration_counts),
                                              .index_slot = CONTROL(rounds_left),
                                              .probe = harness->probes[EVENT_INSTRUCTIONS],
                                              .reading_slot = CONTROL(result),
                                              .spill_slots = CONTROL(spill)};
    if (!sampling_load_block(m, harness, (struct block){.linker = trace->block.linker}, 1))
        return;
    bool ok = count_until(stepper, 0, &empty);
    harness_unload(harness);
    if (!ok || !sampling_load_block(m, harness, trace->block, trace->iteration_count))
        return;
    sample_points(stepper, empty.counts[EVENT_INSTRUCTIONS]);
    harness_unload(harness);
}

bool trace_by_cycle(struct trace *trace)
{
    struct measurement *m = trace->m;
    struct pmu *pmu = &m->cpu->pmu;
    uint64_t requested = m->cpu->job->measure.sample_count;
    uint64_t repeat_count = requested != AUTOMATIC ? requested : m->cpu->limits->trace_repeat_count;
    repeat_count = MIN(repeat_count, get_max_runs(trace) / (SEARCH_POINTS + MIN_POINTS));
    if (repeat_count == 0) {
        trace->failure_reason = "the executions needed would exceed --timeout";
        return true;
    }
    struct stepper *stepper = arena_alloc(&m->arena, sizeof(*stepper));
    *stepper = (struct stepper){.trace = trace, .repeat_count = MIN(repeat_count, MAX_REPEATS)};
    enum status before = m->status.code;
    platform_start_counters(m->cpu, trace->events, trace->event_count, 0,
                            &(struct disturbance_probes){});
    if (trace->events[EVENT_CYCLES].reason[0] || trace->events[EVENT_INSTRUCTIONS].reason[0] ||
        !pmu_enable_freeze(pmu, &stepper->start)) {
        trace->failure_reason = "this core, or its hypervisor, refuses to freeze its counters";
    } else {
        run_stepper(stepper);
        pmu_disable_freeze(pmu, &trace->events[EVENT_CYCLES], stepper->start);
        if (!pmu_verify_counters(pmu, false))
            trace->failure_reason = "the counters were reprogrammed";
    }
    platform_stop_counters(m->cpu);
    return m->status.code == before;
}
