#include "bench/measure/self_check.h"

#include "bench/codegen/reference_kernels.h"
#include "bench/measure/guest_counters.h"
#include "bench/measure/measurement_phases.h"
#include "lib/libc.h"
#include "pmu/driver.h"

/* An SMI or a hypervisor can disturb one attempt, but hardly this many medians in a row. */
#define MAX_ATTEMPTS 4
#define CHECK_SAMPLES 7
#define CHECK_UNROLL 1000

enum { TESTED_INDEX, REFERENCE_INDEX };

bool self_check_is_within_tolerance(enum check_reference reference, double value, double expected)
{
    double deviation = __builtin_fabs(value - expected);
    if (reference == REFERENCE_NONE)
        return value > 0;
    if (reference == REFERENCE_INSTRUCTIONS)
        return deviation <= expected * CHECK_TOLERANCE_EXACT;
    /* Adds lose almost no slots to speculation or the front end, so those events rightly read 0. */
    return deviation <=
           (reference == REFERENCE_EVENT ? MAX(expected, 1) : expected) * CHECK_TOLERANCE_TIMED;
}

/* Returns whether `counter` passes one attempt. If not, the `size` bytes at `reason` say why. */
static bool try_counter(struct measurement *m, unsigned counter, char *reason, size_t size)
{
    struct pmu *pmu = &m->cpu->pmu;
    enum check_reference reference =
        pmu_plan_check(pmu, counter, &m->events[TESTED_INDEX], &m->events[REFERENCE_INDEX]);
    if (reference == REFERENCE_CLOCK)
        pmu_resolve_event(pmu, "ticks", &m->events[REFERENCE_INDEX]);
    m->events[TESTED_INDEX].name = "own";
    m->event_count = reference == REFERENCE_EVENT || reference == REFERENCE_CLOCK ? 2 : 1;
    measurement_restart_timeout(m);

    if (!measurement_run_passes(m) || !m->result.counts[TESTED_INDEX].is_valid) {
        snprintf(reason, size, "%s",
                 measurement_is_stopped(m) ? "reading the counter fails"
                                           : m->events[TESTED_INDEX].reason);
        return false;
    }
    double value = m->result.counts[TESTED_INDEX].summary.value;
    if (m->event_count == 2 && !m->result.counts[REFERENCE_INDEX].is_valid)
        reference = REFERENCE_NONE;
    double expected =
        reference == REFERENCE_INSTRUCTIONS ? 1 : m->result.counts[REFERENCE_INDEX].summary.value;
    if (value <= 0)
        snprintf(reason, size, "dead: the counter does not count");
    else
        snprintf(reason, size, "wrong: counted %.0f, expected %.0f", value * CHECK_UNROLL,
                 expected * CHECK_UNROLL);
    return self_check_is_within_tolerance(reference, value, expected);
}

static void log_count(const struct event *event, const struct event_result *count, struct text *out)
{
    json_open(out, nullptr);
    json_put_string(out, "event", event->name);
    if (count->is_valid) {
        json_put_real(out, "value", count->summary.value);
        json_put_reals(out, "samples", count->samples, count->sample_count);
    } else {
        json_put_string(out, "reason", event->reason);
    }
    json_close(out);
}

/* Adds one attempt to `counter_checks` of the CPU. `failure` is null if it passed. */
static void log_attempt(const struct measurement *m, unsigned counter, const char *failure)
{
    struct text *out = &m->cpu->counter_checks;
    char name[32];
    pmu_format_counters(BIT(counter), name, sizeof(name));
    json_open(out, nullptr);
    json_put_string(out, "counter", name);
    if (failure)
        json_put_string(out, "failure", failure);
    json_open_array(out, "counts");
    for (size_t i = 0; !measurement_is_stopped(m) && i < m->event_count; i++)
        log_count(&m->events[i], &m->result.counts[i], out);
    json_close_array(out);
    json_close(out);
}

static void check_counter(struct measurement *m, unsigned counter)
{
    char reason[sizeof(m->events->reason)];
    for (int attempt = 0; attempt < MAX_ATTEMPTS && m->cpu->pmu.usable & BIT(counter); attempt++) {
        bool passed = try_counter(m, counter, reason, sizeof(reason));
        log_attempt(m, counter, passed ? nullptr : reason);
        if (passed)
            return;
    }
    if (m->cpu->pmu.usable & BIT(counter))
        pmu_disable_counter(&m->cpu->pmu, counter, reason);
}

void self_check_counters(struct cpu_context *cpu)
{
    if (!cpu->pmu.usable)
        return;
    struct arena arena = {};
    struct measurement_input input = {reference_create_item(&arena, REFERENCE_ADD),
                                      &default_sampling, .options = default_measure_options};
    input.options.unroll = CHECK_UNROLL;
    input.options.sample_count = CHECK_SAMPLES;
    input.options.raw = true;
    struct measurement m;
    measurement_init(&m, cpu, input);
    m.events = arena_alloc(&arena, 2 * sizeof(*m.events));
    m.result.counts = arena_alloc(&arena, 2 * sizeof(*m.result.counts));
    if (!measurement_open(&m) || !measurement_choose_unroll(&m))
        pmu_mark_unavailable(&cpu->pmu, "the counters could not be checked");
    /* Programmable counters come first, so that a fixed counter's reference is already checked. */
    for (unsigned counter = 0; counter < PMU_COUNTERS; counter++)
        check_counter(&m, counter);
    guest_limit_counters(&m);
    measurement_free(&m);
    arena_free(&arena);
}

/* Times delays of slowly growing length. The sorted times have gaps as wide as the clock's step. */
static uint64_t find_widest_gap(void)
{
    double delays[192];
    for (size_t i = 0; i < ARRAY_SIZE(delays); i++) {
        uint64_t start = clock_read();
        for (size_t iteration = 0; iteration < i; iteration++)
            __asm__ volatile("" : "+r"(iteration));
        delays[i] = (double)(clock_read() - start);
    }
    stats_get_median(delays, ARRAY_SIZE(delays));
    double widest = 1;
    for (size_t i = ARRAY_SIZE(delays) / 8; i < ARRAY_SIZE(delays) * 3 / 4; i++)
        widest = MAX(widest, delays[i] - delays[i - 1]);
    return (uint64_t)widest;
}

/* A disturbance also leaves a gap, but hardly in each of several attempts. */
uint64_t self_check_measure_clock_step(void)
{
    uint64_t step = find_widest_gap();
    for (int attempt = 1; attempt < MAX_ATTEMPTS && step > 2; attempt++) {
        uint64_t gap = find_widest_gap();
        step = MIN(step, gap);
    }
    return step;
}
