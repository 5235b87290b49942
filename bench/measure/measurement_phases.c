#include "bench/measure/measurement_phases.h"

#include "bench/measure/cpu_group.h"
#include "bench/measure/hosted_kernel.h"
#include "bench/measure/measurement_metrics.h"
#include "bench/measure/pass.h"
#include "bench/measure/perf_metrics.h"
#include "lib/libc.h"

/* How often the passes may start again because the counters were reprogrammed. */
#define MAX_ATTEMPTS 6

/* Specifications that differ only in letter case are one event. */
static void add_event(struct measurement *m, const char *spec)
{
    for (size_t i = 0; i < m->event_count; i++)
        if (event_is_same_spec(m->events[i].name, spec))
            return;
    m->events[m->event_count++].name = spec;
}

/* A kernel names each vendor's event, so those that this CPU lacks are omitted without a reason. */
static void add_confirmations(struct measurement *m)
{
    for (size_t i = 0; i < m->kernel->confirmation_count; i++) {
        struct event event = {.name = m->kernel->confirmations[i].event};
        pmu_resolve_event(&m->cpu->pmu, event.name, &event);
        if (m->cpu->pmu.usable && !event.reason[0])
            add_event(m, m->kernel->confirmations[i].event);
    }
}

void measurement_list_events(struct measurement *m)
{
    const struct kernel *kernel = m->kernel;
    size_t capacity = 3 + m->input->options.events.count + kernel->expectation_count +
                      kernel->confirmation_count + kernel->output_array_count;
    m->events = arena_alloc(&m->arena, capacity * sizeof(*m->events));
    m->result.counts = arena_alloc(&m->arena, capacity * sizeof(*m->result.counts));
    add_event(m, "cycles");
    add_event(m, "instructions");
    if (!m->cpu->pmu.usable || m->input->counts_ticks || kernel->figure_count > 0)
        add_event(m, "ticks");
    for (size_t i = 0; i < m->input->options.events.count; i++)
        add_event(m, m->input->options.events.items[i]);
    for (size_t i = 0; i < kernel->expectation_count; i++)
        add_event(m, kernel->expectations[i].event);
    for (size_t i = 0; i < kernel->output_array_count; i++)
        if (kernel->output_arrays[i].is_appended)
            add_event(m, kernel->output_arrays[i].unit);
    add_confirmations(m);
    for (size_t i = 0; i < m->event_count; i++)
        pmu_resolve_event(&m->cpu->pmu, m->events[i].name, &m->events[i]);
    measurement_add_metric_events(m);
}

/* Runs the kernel's `stage` once, if it has one. */
static bool run_stage(struct measurement *m, enum stage stage)
{
    if (!linker_has_stage(&m->memory.linker, stage))
        return true;
    struct harness *harness = measurement_create_harness(m, 0, 0);
    harness->only_stage = stage;
    return measurement_run_once(m, harness);
}

/* Replaces a `width` of 0 with the CPU's widest, and stops `m` if the width is not available. */
static bool resolve_vector_width(struct measurement *m, struct binding *width)
{
    const struct cpu_info *info = &m->cpu->info;
    if (width->value == 0)
        for (width->value = VECTOR_MAX_WIDTH; !cpu_has_vectors(info, (unsigned)width->value);)
            width->value /= 2;
    if (width->value < VECTOR_MIN_WIDTH || width->value > VECTOR_MAX_WIDTH ||
        width->value & (width->value - 1))
        return status_fail(&m->status, STATUS_ERROR,
                           "%s is %ld, and must be 16, 32 or 64 bytes, or 0 for the widest",
                           width->name, width->value);
    return cpu_has_vectors(info, (unsigned)width->value) ||
           status_fail(&m->status, STATUS_SKIPPED, "this CPU has no vectors of %ld bytes",
                       width->value);
}

/*
 * Sets `item` to the item of `m` with its bc_vector widths resolved, and `m->kernel` to the variant
 * for them. The record keeps the parameters as they were given.
 */
static bool select_variant(struct measurement *m, struct plan_item *item)
{
    const struct kernel *kernel = m->kernel;
    struct binding *params = arena_alloc(&m->arena, kernel->param_count * sizeof(*params));
    for (size_t i = 0; i < kernel->param_count; i++) {
        params[i] = m->input->item->params[i];
        if (kernel->params[i].is_vector_width && !resolve_vector_width(m, &params[i]))
            return false;
    }
    struct error error;
    if (!kernel_select_variant(&m->kernel, params, &error))
        return status_fail(&m->status, STATUS_ERROR, "%s", error.message);
    *item = (struct plan_item){m->kernel, .params = params};
    if (m->kernel == kernel)
        return true;
    if (m->kernel->skip_reason)
        return status_fail(&m->status, STATUS_SKIPPED, "%s", m->kernel->skip_reason);
    return measurement_check_requirements(m, m->kernel->requirements);
}

bool measurement_open(struct measurement *m)
{
    struct plan_item item;
    if (!measurement_check_requirements(m, m->kernel->requirements) || !select_variant(m, &item))
        return false;
    struct error error;
    struct kernel_memory *memory = &m->memory;
    struct group_rank rank = {m->rank, m->group ? m->group->size : 1};
    if (!kernel_memory_open(memory, &m->arena, m->cpu, &m->input->options, &item, rank, &error))
        return status_fail(&m->status, memory->is_unsupported ? STATUS_SKIPPED : STATUS_ERROR, "%s",
                           error.message);
    if (m->kernel->work && !linker_evaluate(&memory->linker, "the amount of work", m->kernel->work,
                                            1, INT64_MAX, &m->work, &error))
        return status_fail(&m->status, STATUS_ERROR, "%s", error.message);
    if (!cpu_group_wait_barrier(m))
        return false;
    measurement_restart_timeout(m);
    /* basic_block_prepare() runs that stage, as it may need pages. */
    if (!m->kernel->basic_block.is_enabled && !run_stage(m, STAGE_ONCE))
        return false;
    if (memory->program.state)
        memory->thread_pointer = memory->program.state->thread_pointer;
    memory->reloaded_registers = m->unroll.reloaded_registers;
    if (m->unroll.restore) {
        memory->restore = *m->unroll.restore;
        if (m->unroll.session_contents)
            snapshot_restore_persistent(&memory->restore, m->unroll.session_contents, memory);
        if (!snapshot_capture(&memory->restore, memory, 0, &error))
            return status_fail(&m->status, STATUS_ERROR, "%s", error.message);
    }
    return cpu_group_wait_barrier(m);
}

/* Counter assignment leaves its reasons in the events, so each attempt starts from `resolved`. */
static bool try_passes(struct measurement *m, const struct event *resolved)
{
    memcpy(m->events, resolved, m->event_count * sizeof(*m->events));
    memset(m->result.counts, 0, m->event_count * sizeof(*m->result.counts));
    m->status.code = STATUS_OK;
    m->status.counters_lost = m->result.is_disturbed = false;
    m->result.disturbances = (struct disturbance_counts){.visible_mask = ~0U};
    m->result.sample_count = m->result.warm_up_count = SIZE_MAX;
    m->pass_count = measurement_assign_counters(m);
    for (unsigned pass = 0; pass < m->pass_count; pass++)
        if (!pass_measure(m, pass))
            return false;
    return true;
}

static void reject_leaking_events(struct measurement *m)
{
    if (!cpu_group_has_smt_sibling(m) || m->group->measuring_count < 2)
        return;
    for (size_t i = 0; i < m->event_count; i++)
        if (m->events[i].leaks_to_sibling)
            event_reject(&m->events[i], "on this CPU the event leaks into the SMT sibling's "
                                        "counts: measure one sibling at a time");
}

bool measurement_run_passes(struct measurement *m)
{
    if (!hosted_prepare(m))
        return false;
    reject_leaking_events(m);
    perf_metrics_share_counter(m->events, m->event_count);
    size_t size = m->event_count * sizeof(*m->events);
    const struct event *resolved = memcpy(arena_alloc(&m->arena, size), m->events, size);
    for (int attempt = 0; attempt < MAX_ATTEMPTS; attempt++) {
        if (try_passes(m, resolved))
            return true;
        if (!m->status.counters_lost)
            return false;
    }
    return status_fail(&m->status, STATUS_ERROR,
                       "the counters were reprogrammed or taken away in each of %d attempts",
                       MAX_ATTEMPTS);
}

bool measurement_run_background_load(struct measurement *m)
{
    if (!m->group)
        return true;
    if (!cpu_group_finish_sampling(m))
        return false;
    return cpu_group_is_done(m) || pass_run_background_load(m);
}

void measurement_make_corunner(struct measurement *m)
{
    struct measure_options options = default_measure_options;
    options.timeout_seconds = m->input->options.timeout_seconds;
    measurement_copy_input(m)->options = options;
}

bool measurement_verify_output(struct measurement *m)
{
    if (!run_stage(m, STAGE_CHECK))
        return false;
    bool is_wrong = linker_has_stage(&m->memory.linker, STAGE_CHECK) && m->memory.control->result;
    if (!hosted_finish(m))
        return false;
    m->status.is_output_wrong = is_wrong;
    return !is_wrong ||
           status_fail(&m->status, STATUS_ERROR, "the kernel's own check says its output is wrong");
}

void measurement_read_outputs(struct measurement *m)
{
    for (size_t i = 0; i < m->kernel->output_count; i++) {
        const struct output *output = &m->kernel->outputs[i];
        uint64_t address = output->offset;
        if (!m->kernel->program)
            address += m->memory.linker.layouts[output->fragment_index].address;
        size_t size = sizeof(*m->result.outputs);
        memcpy(&m->result.outputs[i], kernel_memory_get_view(&m->memory, address, size), size);
    }
}
