/* `trace`: records the counts of one execution over time. */
#pragma once

#include "bench/profile/sampling.h"

#define TRACE_MAX_EVENTS 16 /* in one trace */
#define TRACE_MAX_POINTS 10000

struct trace {
    struct measurement *m;
    struct block block;
    uint64_t iteration_count;
    struct round_timing timing;

    /* Assigned to counters in one pass. The first two are cycles and instructions. */
    struct event events[TRACE_MAX_EVENTS];
    size_t event_count;

    /* Cumulative counts, from a first point of zeros. The capacity is TRACE_MAX_POINTS + 2. */
    struct trace_point {
        double time, counts[TRACE_MAX_EVENTS];
    } *points;
    size_t point_count;
    const char *failure_reason; /* why there are no points */
    bool is_period_raised;      /* --period would have given too many points */
};

/*
 * Traces the measured kernel of `m`, and appends the records that follow its result to `out`.
 * Returns false if a run of the kernel failed, which invalidates the counts.
 */
bool trace_run(struct measurement *m, struct text *out);

/*
 * Fills in the points or `failure_reason` of `trace` by periodic interrupts, with times in
 * nanoseconds. Returns false if the measurement stopped.
 */
bool trace_at_intervals(struct trace *trace);

/* Like trace_at_intervals(), but by freezing the counters, with times in cycles. */
bool trace_by_cycle(struct trace *trace);

/* Returns the shortest interval between the interrupts of a trace on `cpu`, in ticks. */
static inline uint64_t trace_get_min_interval(const struct cpu_context *cpu)
{
    return seconds_to_ticks(cpu, cpu->limits->min_interrupt_seconds);
}
