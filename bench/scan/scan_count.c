/* Counts thousands of events on a kernel with one harness, and a few rounds for each pass. */
#include "bench/measure/measurement_phases.h"
#include "bench/measure/pass.h"
#include "bench/scan/scan_state.h"
#include "lib/libc.h"

/* Taken only for a pass with a nonzero count, after one warm-up round. */
#define SAMPLE_COUNT 5
#define CRITICAL_SECTION_SECONDS 0.25
#define MAX_ATTEMPTS 4

/* A batch's event indices, sorted by pass. Pass `i` starts at `order[pass_starts[i]]`. */
struct pass_assignment {
    struct scan *scan;
    struct scan_batch *batch;
    size_t *order, *pass_starts;
    unsigned pass_count;
    uint64_t usable; /* the PMU's usable counters at the time of the assignment */
};

/* The state while one kernel is counted. `events` and `probes` are those of the current pass. */
struct kernel_run {
    struct measurement m;
    struct pass *pass;
    bool is_loaded, in_critical_section;
    uint64_t entry_ticks;
    struct event events[PMU_COUNTERS];
    size_t probes[PMU_COUNTERS];
};

static void assign_passes(struct pass_assignment *assignment, struct arena *arena)
{
    const struct pmu *pmu = &assignment->scan->cpu->pmu;
    const struct scan_batch *batch = assignment->batch;
    assignment->usable = pmu->usable;
    assignment->pass_count = pmu_assign_counters(pmu, batch->events, batch->event_count);
    assignment->order = arena_alloc(arena, batch->event_count * sizeof(size_t));
    assignment->pass_starts = arena_alloc(arena, (assignment->pass_count + 1) * sizeof(size_t));
    for (size_t i = 0; i < batch->event_count; i++)
        assignment->pass_starts[batch->events[i].pass] += !batch->events[i].reason[0];
    for (unsigned pass = 1; pass <= assignment->pass_count; pass++)
        assignment->pass_starts[pass] += assignment->pass_starts[pass - 1];
    for (size_t i = batch->event_count; i-- > 0;)
        if (!batch->events[i].reason[0])
            assignment->order[--assignment->pass_starts[batch->events[i].pass]] = i;
}

static void leave_critical_section(struct kernel_run *run)
{
    if (run->in_critical_section)
        platform_leave_critical(run->m.cpu);
    run->in_critical_section = false;
}

static void unload_harness(struct kernel_run *run)
{
    leave_critical_section(run);
    if (run->is_loaded)
        harness_unload(&run->pass->harness);
    run->is_loaded = false;
}

/*
 * Ensures that the harness is loaded and in a critical section. One that has lasted long is
 * restarted, to renew the timeout and to poll for cancellation.
 */
static bool enter_critical_section(struct kernel_run *run)
{
    struct measurement *m = &run->m;
    double max_seconds = MIN(CRITICAL_SECTION_SECONDS, m->input->options.timeout_seconds / 8);
    if (clock_read() - run->entry_ticks > seconds_to_ticks(m->cpu, max_seconds))
        leave_critical_section(run);
    if (run->in_critical_section)
        return true;
    if (!run->is_loaded)
        run->is_loaded = measurement_load_harness(m, &run->pass->harness);
    if (!run->is_loaded || !measurement_poll_cancel(m))
        return false;
    run->entry_ticks = clock_read();
    platform_enter_critical(m->cpu, run->entry_ticks + measurement_get_timeout_ticks(m));
    return run->in_critical_section = true;
}

/*
 * Finds the probes of the first `count` events. Returns false if none is valid. The harness keeps
 * the probes of earlier passes, so it seldom has to be generated again.
 */
static bool find_probes(struct kernel_run *run, size_t count)
{
    struct harness *harness = &run->pass->harness;
    size_t old_count = harness->probe_count;
    bool has_events = false;
    for (size_t i = 0; i < count; i++) {
        if (run->events[i].reason[0])
            continue;
        run->probes[i] = harness_add_probe(harness, run->events[i].probe);
        has_events = true;
    }
    if (harness->probe_count != old_count)
        unload_harness(run);
    return has_events;
}

static bool has_nonzero_count(const struct kernel_run *run, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (!run->events[i].reason[0] &&
            harness_get_count(&run->pass->harness, 0, 1, run->probes[i]))
            return true;
    return false;
}

/* The median and spread replace disturbance probes, which would cost as much as the counters. */
static struct scan_count reduce_samples(const struct harness *harness, size_t probe)
{
    double samples[SAMPLE_COUNT];
    for (size_t i = 0; i < SAMPLE_COUNT; i++)
        samples[i] = (double)harness_get_count(harness, i + 1, 1, probe) -
                     (double)harness_get_count(harness, i + 1, 0, probe);
    double median = stats_get_median(samples, SAMPLE_COUNT);
    float spread = (float)(samples[SAMPLE_COUNT - 2] - samples[1]);
    return (struct scan_count){.value = (float)median, .uncertainty = spread, .is_valid = true};
}

static bool count_pass(struct kernel_run *run, const struct pass_assignment *assignment,
                       unsigned pass_index, size_t kernel_index)
{
    struct cpu_context *cpu = run->m.cpu;
    const struct scan_batch *batch = assignment->batch;
    const size_t *order = assignment->order + assignment->pass_starts[pass_index];
    size_t count = assignment->pass_starts[pass_index + 1] - assignment->pass_starts[pass_index];
    for (size_t i = 0; i < count; i++)
        run->events[i] = batch->events[order[i]];
    platform_start_counters(cpu, run->events, count, pass_index, &(struct disturbance_probes){});
    if (find_probes(run, count) && (!enter_critical_section(run) || !pass_run_rounds(run->pass, 1)))
        return false;
    bool has_counts = has_nonzero_count(run, count);
    if (has_counts && !pass_run_rounds(run->pass, 1 + SAMPLE_COUNT))
        return false;

    for (size_t i = 0; i < count; i++) {
        const struct event *event = &run->events[i];
        struct scan_count *result =
            &batch->counts[order[i] * assignment->scan->kernel_count + kernel_index];
        *result = (struct scan_count){.is_valid = true};
        if (event->reason[0])
            result->is_valid = event_reject(&batch->events[order[i]], "%s", event->reason);
        else if (cpu->pmu.state.overflowed & BIT(event->counter))
            result->is_valid = false;
        else if (has_counts)
            *result = reduce_samples(&run->pass->harness, run->probes[i]);
    }
    return true;
}

/*
 * Opens `kernel`. The first time, an ordinary measurement chooses the unrolling and finds faults.
 */
static bool open_kernel(struct measurement *m, struct scan_kernel *kernel)
{
    measurement_list_events(m);
    m->event_count = 1 + EVENT_INSTRUCTIONS;
    if (!measurement_open(m))
        return false;
    if (m->memory.linker.has_markers)
        return status_fail(&m->status, STATUS_SKIPPED,
                           "scan does not support a kernel that pauses counting");
    if (!kernel->unroll.factor && measurement_choose_unroll(m) && measurement_run_passes(m))
        kernel->unroll = m->unroll;
    m->unroll = kernel->unroll;
    return kernel->unroll.factor;
}

/* Counts all passes on one kernel. Returns false to request a retry, if counters were lost. */
static bool count_kernel(const struct pass_assignment *assignment, size_t index)
{
    struct cpu_context *cpu = assignment->scan->cpu;
    struct scan_kernel *kernel = &assignment->scan->kernels[index];
    struct kernel_run *run = memset(xrealloc(nullptr, sizeof(*run)), 0, sizeof(*run));
    struct measurement *m = &run->m;
    measurement_init(m, cpu, measurement_get_input(cpu, kernel->item));
    bool ok = open_kernel(m, kernel);
    if (ok) {
        run->pass = pass_create_for_kernel(m);
        for (unsigned i = 0; ok && i < assignment->pass_count; i++)
            ok = cpu->pmu.usable == assignment->usable && count_pass(run, assignment, i, index);
        leave_critical_section(run);
        if (!ok && cpu->pmu.usable == assignment->usable)
            pass_report_failure(run->pass);
        platform_stop_counters(cpu);
        unload_harness(run);
        free(run->pass);
    }
    if (measurement_is_stopped(m))
        kernel->drop_reason = arena_printf(assignment->scan->arena, "%s", m->status.error.message);
    measurement_free(m);
    free(run);
    return ok || kernel->drop_reason;
}

void scan_count_batch(struct scan *scan, struct scan_batch *batch)
{
    struct arena arena = {};
    struct pass_assignment assignment = {.scan = scan, .batch = batch};
    assign_passes(&assignment, &arena);
    for (size_t k = 0; k < scan->kernel_count && !scan->cpu->is_cancelled; k++) {
        if (assignment.pass_starts[assignment.pass_count] == 0)
            break;
        for (int attempt = 1; !scan->kernels[k].drop_reason && !count_kernel(&assignment, k);
             attempt++) {
            assign_passes(&assignment, &arena);
            if (attempt == MAX_ATTEMPTS)
                scan->kernels[k].drop_reason = "the counters were reprogrammed or taken away";
        }
    }
    arena_free(&arena);
}
