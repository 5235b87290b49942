/* The main path of a kernel's measurement, which all modes but `instructions` share. */
#include "bench/engine/mode_ops.h"

#include "bench/arrays/arrays.h"
#include "bench/block/basic_block.h"
#include "bench/cache/cache_step.h"
#include "bench/engine/corunner_record.h"
#include "bench/instructions/form_measure.h"
#include "bench/measure/cpu_group.h"
#include "bench/measure/hosted_kernel.h"
#include "bench/measure/measurement_phases.h"
#include "bench/measure/pass.h"
#include "bench/measure/result_record.h"
#include "bench/profile/profile.h"
#include "bench/profile/trace.h"
#include "bench/scan/scan.h"
#include "bench/validate/linearity.h"
#include "bench/validate/placements.h"
#include "bench/validate/rounds.h"
#include "bench/validate/setup_check.h"

/* A missed expectation fails the result, but its counts are still reported. */
static void check_expectations(struct measurement *m)
{
    const struct kernel *kernel = m->kernel;
    for (size_t i = 0; i < kernel->expectation_count; i++) {
        const struct expectation *expected = &kernel->expectations[i];
        const struct event_result *count;
        if (result_get_verdict(m, expected, &count) == VERDICT_FAIL)
            status_set(&m->status, STATUS_ERROR, "%s is %.2f, and should be from %.2f to %.2f",
                       expected->event, count->summary.value, expected->low, expected->high);
    }
}

/* Memory on the wrong node replaces any other cause of noise. Figures inherit the counts' flag. */
static void check_numa_node(struct measurement *m)
{
    const struct region *misplaced = kernel_memory_find_misplaced(&m->memory);
    if (!misplaced || measurement_is_stopped(m))
        return;
    for (size_t i = 0; i < m->event_count; i++)
        m->result.counts[i].is_noisy = true;
    status_set(&m->status, STATUS_NOISY,
               "NUMA node %u does not have %lu KiB free, so this measures another node's memory; "
               "use a smaller size, or choose a node with --node",
               misplaced->expected_node.id, misplaced->size / KiB);
}

/* A basic block has its unroll factor from basic_block_prepare(). */
static bool choose_unroll(struct measurement *m)
{
    return m->kernel->basic_block.is_enabled || measurement_choose_unroll(m);
}

static bool measure_first_placement(struct measurement *m, struct setup_check *check)
{
    if (!setup_check_begin(check, m))
        return false;
    if (mode_get_ops(m->cpu->job)->collect_samples && !sampling_prepare(m))
        return false;
    if (!cpu_group_wait_barrier(m) || !choose_unroll(m))
        return false;
    return measurement_run_passes(m) && setup_check_finish(check);
}

/* Runs the phases in which the CPUs of a group depend on each other. */
static bool run_group_phases(struct measurement *m, bool is_corunner)
{
    if (m->rank == 0 && !measurement_poll_cancel(m))
        return false;
    if (!measurement_open(m))
        return false;
    if (is_corunner)
        measurement_make_corunner(m);
    if (m->kernel->basic_block.is_enabled && !basic_block_prepare(m))
        return false;
    if (is_corunner)
        return choose_unroll(m) && pass_run_background_load(m);
    struct setup_check check;
    bool ok = measure_first_placement(m, &check);
    setup_check_close(&check);
    if (!ok || !linearity_check(m) || !arrays_capture(m))
        return false;
    return measurement_run_background_load(m);
}

/* Appends the records that follow the result to `out`. Returns false if a run failed. */
static bool collect_samples(struct measurement *m, struct text *out)
{
    const struct mode_ops *ops = mode_get_ops(m->cpu->job);
    if (!ops->collect_samples)
        return true;
    if (m->group) {
        sampling_set_error(m, "the kernel must run on one core at a time");
        return true;
    }
    bool ok = ops->collect_samples(m, out);
    measurement_restart_timeout(m);
    return ok;
}

static bool verify_output(struct measurement *m)
{
    return measurement_verify_output(m) && arrays_read_after_check(m);
}

/* Measures the first placement of `m`, which chooses its blocks, and unmaps it for other builds. */
static struct build_run start_build(struct measurement *m)
{
    struct build_run build = {m, .placements.start_ticks = clock_read()};
    measurement_copy_input(m)->sampling = &round_sampling;
    if (m->cpu->info.is_emulated || m->input->options.placement_count == 1)
        measurement_copy_input(m)->sampling = m->input->item->sampling;
    if (!measurement_is_stopped(m) && run_group_phases(m, false) && verify_output(m)) {
        m->status.is_complete = true;
        measurement_read_outputs(m);
        basic_block_check_result(m);
        check_numa_node(m);
        build.is_interleaved = !kernel_memory_find_misplaced(&m->memory);
    }
    kernel_memory_close(&m->memory);
    return build;
}

/* Interleaves the builds of the item of `step`. `first` is the new measurement of the first. */
static void run_builds(const struct measurement *first, const struct schedule *schedule,
                       const struct step *step, struct text *out)
{
    struct arena arena = {};
    size_t count = step->item->build_count;
    struct build_run *builds = arena_alloc(&arena, count * sizeof(*builds));
    for (size_t i = 0; i < count; i++) {
        struct measurement *m = arena_alloc(&arena, sizeof(*m));
        measurement_init(m, first->cpu, measurement_get_input(first->cpu, &step->item[i]));
        measurement_list_events(m);
        m->status = first->status;
        builds[i] = start_build(m);
    }
    rounds_measure(builds, count);
    for (size_t i = 0; i < count; i++) {
        struct measurement *m = builds[i].m;
        if (m->status.is_complete) {
            hosted_check_system_calls(m);
            check_expectations(m);
        }
        size_t start = result_open_record(m, schedule, step, out);
        placements_write(&builds[i].placements, m, out);
        basic_block_write_record(m, out);
        rounds_write_ratio(&builds[i], out);
        arrays_write(m, out);
        record_close(out, start);
        measurement_free(m);
    }
    arena_free(&arena);
}

static void run_kernel_step(struct measurement *m, const struct schedule *schedule,
                            const struct step *step, struct text *out)
{
    if (step->item->cache_experiment) {
        cache_run_step(m, schedule, step, out);
        return;
    }
    if (step->item->build_count > 1) {
        run_builds(m, schedule, step, out);
        return;
    }
    struct placements placements = {.start_ticks = clock_read(),
                                    .was_contended = m->cpu->is_contended};
    bool is_corunner = m->rank >= step->measuring_count;
    bool ok = !measurement_is_stopped(m) && run_group_phases(m, is_corunner);
    ok = cpu_group_close(m, ok);
    if (is_corunner)
        return;
    struct text extra_records = {};
    if (ok && collect_samples(m, &extra_records) && verify_output(m)) {
        m->status.is_complete = true;
        measurement_read_outputs(m);
        placements_measure(&placements, m, schedule->result_count);
        hosted_check_system_calls(m);
        basic_block_check_result(m);
        check_numa_node(m);
        check_expectations(m);
    } else {
        basic_block_add_hint(m);
        text_free(&extra_records);
    }
    size_t start = result_open_record(m, schedule, step, out);
    corunner_write_rate(m, step, out);
    placements_write(&placements, m, out);
    basic_block_write_record(m, out);
    arrays_write(m, out);
    if (extra_records.length > 0 && !measurement_is_stopped(m))
        json_put_string(out, "followed_by", mode_get_name(m->input->options.mode));
    record_close(out, start);
    text_add(out, text_string(&extra_records));
    text_free(&extra_records);
}

const struct mode_ops *mode_get_ops(const struct job *job)
{
    static const struct mode_ops modes[MODE_COUNT] = {
        [MODE_MEASURE] = {.run_step = run_kernel_step, .varies_placement = true},
        [MODE_PROFILE] = {.run_step = run_kernel_step, .collect_samples = profile_run},
        [MODE_TRACE] = {.run_step = run_kernel_step, .collect_samples = trace_run},
        [MODE_SCAN] = {.check_cpu = scan_check_cpu,
                       .run_prelude = scan_advance,
                       .run_step = run_kernel_step},
        [MODE_INSTRUCTIONS] = {.run_step = form_measure},
        [MODE_CACHE] = {.run_step = cache_run_step},
    };
    return &modes[job->measure.mode];
}
