/* Runs the final execution, and copies the arrays out of the kernel's memory. */
#include "bench/arrays/arrays.h"

#include "bench/measure/hosted_kernel.h"
#include "bench/measure/pass.h"
#include "lib/libc.h"

/* A disturbed final execution is repeated, up to this many in total. */
#define MAX_ATTEMPTS 4
/* An execution that takes more than this part of the timeout runs only once. */
#define SLOW_DIVISOR 50

struct capture {
    struct pass pass;
    /* Those that bc_append reads from a counter or a register, and the array of each. */
    struct event events[KERNEL_MAX_ARRAYS];
    size_t array_indexes[KERNEL_MAX_ARRAYS], event_count;
};

static const char *copy_text(struct measurement *m, const char *text)
{
    return arena_copy(&m->arena, text, strlen(text));
}

/* Chooses the clock for `saved`, whose readings then estimate the cycles as the samples did. */
static void estimate_cycles(const struct measurement *m, struct saved_array *saved)
{
    const struct event_result *cycles = &m->result.counts[EVENT_CYCLES];
    const struct event_result *duration = &m->result.duration;
    saved->is_noisy = cycles->is_noisy;
    if (duration->is_valid && duration->summary.value > 0 && cycles->summary.value > 0)
        saved->cycles_per_tick = cycles->summary.value / duration->summary.value;
    else
        saved->reason = "there is no cycle counter, and the body is too short for an estimate";
}

/* The samples have shown whether the event of array `index` can be counted, and by what. */
static void choose_source(struct capture *capture, size_t index)
{
    struct measurement *m = capture->pass.m;
    struct saved_array *saved = &m->arrays[index];
    size_t event = measurement_find_event(m, m->kernel->output_arrays[index].unit);
    const struct event *measured = &m->events[event];
    if (!m->result.counts[event].is_valid) {
        saved->reason = copy_text(m, measured->reason);
    } else if (measured->perf_metric || measured->unit) {
        saved->reason = "bc_append cannot read a top-down fraction or an energy counter";
    } else if (!m->result.counts[event].is_from_clock) {
        capture->array_indexes[capture->event_count] = index;
        pmu_resolve_event(&m->cpu->pmu, measured->name, &capture->events[capture->event_count++]);
    } else if (event == EVENT_CYCLES) {
        estimate_cycles(m, saved);
    }
}

/* Linux detects a context switch only while some counter runs, so without events it counts cycles.
 */
static void start_counters(struct capture *capture)
{
    struct measurement *m = capture->pass.m;
    struct harness *harness = &capture->pass.harness;
    size_t count = MAX(capture->event_count, 1);
    if (capture->event_count == 0)
        pmu_resolve_event(&m->cpu->pmu, "cycles", capture->events);
    pmu_assign_counters(&m->cpu->pmu, capture->events, count);
    platform_start_counters(m->cpu, capture->events, count, 0, &harness->disturbance_probes);
    for (size_t i = 0; i < capture->event_count; i++) {
        struct event *event = &capture->events[i];
        size_t index = capture->array_indexes[i];
        if (!event_is_in_pass(event, 0)) {
            event_reject(event, "it does not fit on the counters with the other arrays' events");
            m->arrays[index].reason = copy_text(m, event->reason);
        } else {
            m->arrays[index].probe = harness->append_probes[index] = event->probe;
        }
    }
}

/*
 * Entering a run leaves the caches and predictors cold, so a round precedes the saved one, as it
 * does a batch of samples. Returns false if a run failed.
 */
static bool run_attempts(struct pass *pass, bool *is_disturbed)
{
    struct measurement *m = pass->m;
    uint64_t timeout = measurement_get_timeout_ticks(m);
    bool runs_once = m->input->options.warm_up_count == 0 ||
                     m->result.duration.summary.value > (double)timeout / SLOW_DIVISOR;
    size_t round_count = runs_once ? 1 : 2;
    *is_disturbed = true;
    for (int attempt = 0; *is_disturbed && attempt < (runs_once ? 1 : MAX_ATTEMPTS); attempt++) {
        uint64_t deadline = MAX(m->deadline_ticks, clock_read() + timeout / 2);
        if (!measurement_try_run(m, &pass->harness, round_count, deadline, &pass->run_exit))
            return measurement_fail_run(m, &pass->harness, &pass->run_exit);
        if (pass->run_exit.counters_lost)
            break;
        *is_disturbed = pass_read_disturbances(pass, round_count - 1) != 0;
    }
    return true;
}

/* Adds nothing to the deadline or to the disturbance counts of the samples. */
static bool run_final_execution(struct capture *capture, bool *is_disturbed)
{
    struct measurement *m = capture->pass.m;
    struct harness *harness = &capture->pass.harness;
    *harness = *measurement_create_harness(m, 1, hosted_get_batch_size(m));
    harness->blocks[0].is_cold = m->input->options.cache == CACHE_COLD;
    harness->keeps_readings_in_registers = m->input->options.readings == READINGS_REGISTERS;
    struct disturbance_counts disturbances = m->result.disturbances;
    uint64_t deadline = m->deadline_ticks, start = clock_read();
    start_counters(capture);
    bool ok = measurement_load_harness(m, harness);
    if (ok) {
        ok = run_attempts(&capture->pass, is_disturbed);
        harness_unload(harness);
    }
    platform_stop_counters(m->cpu);
    m->result.disturbances = disturbances;
    m->deadline_ticks = deadline + (clock_read() - start);
    return ok;
}

/* A store beyond the array's last page faults, and one before that leaves a nonzero byte. */
static bool copy_array(struct measurement *m, size_t index)
{
    const struct output_array *array = &m->kernel->output_arrays[index];
    const struct mapped_array *mapped = &m->memory.arrays[index];
    struct saved_array *saved = &m->arrays[index];
    size_t element_size = element_type_get_size(array->type);
    for (size_t offset = mapped->capacity * element_size; offset < mapped->region.size; offset++)
        if (mapped->region.view[offset])
            return status_fail(&m->status, STATUS_ERROR,
                               "the kernel wrote %s[%zu], but that array has %lu elements%s",
                               array->name, offset / element_size, mapped->capacity,
                               m->unroll.is_single ? ""
                                                   : "; without bc_single, a sample runs the "
                                                     "body many times after one set-up");
    saved->count = mapped->capacity;
    if (array->is_appended) {
        saved->count = MIN(m->memory.control->array_lengths[index], mapped->capacity);
        saved->dropped_count = m->memory.control->append_counts[index] - saved->count;
    }
    saved->elements =
        (const uint8_t *)arena_copy(&m->arena, mapped->region.view, saved->count * element_size);
    return true;
}

static void label_array(struct saved_array *saved, const struct run_exit *run_exit,
                        bool is_disturbed)
{
    saved->is_noisy |= is_disturbed;
    if (saved->reason)
        return;
    if (saved->count == 0)
        saved->reason = "no bc_append ran in the set-up or the body of the final execution";
    else if (run_exit->counters_lost && saved->probe.kind != PROBE_CLOCK)
        saved->reason = "the counters were reprogrammed or taken away";
}

bool arrays_capture(struct measurement *m)
{
    size_t count = m->kernel->output_array_count;
    if (count == 0)
        return true;
    struct capture *capture = arena_alloc(&m->arena, sizeof(*capture));
    capture->pass.m = m;
    m->arrays = arena_alloc(&m->arena, count * sizeof(*m->arrays));
    for (size_t i = 0; i < count; i++) {
        m->arrays[i].probe = harness_clock_probe;
        if (m->kernel->output_arrays[i].is_appended)
            choose_source(capture, i);
    }
    bool is_disturbed = false;
    if (!run_final_execution(capture, &is_disturbed))
        return false;
    for (size_t i = 0; i < count; i++) {
        if (!copy_array(m, i))
            return false;
        label_array(&m->arrays[i], &capture->pass.run_exit, is_disturbed);
    }
    return true;
}

bool arrays_read_after_check(struct measurement *m)
{
    if (!m->arrays || !linker_has_stage(&m->memory.linker, STAGE_CHECK))
        return true;
    for (size_t i = 0; i < m->kernel->output_array_count; i++)
        if (!m->kernel->output_arrays[i].is_appended && !copy_array(m, i))
            return false;
    return true;
}
