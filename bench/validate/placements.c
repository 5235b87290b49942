#include "bench/validate/placements.h"

#include "bench/block/basic_block.h"
#include "bench/measure/measurement_phases.h"
#include "bench/metrics/metrics.h"
#include "bench/validate/linearity.h"
#include "bench/validate/placement_results.h"
#include "lib/libc.h"

/* A job with more results than this measures one placement of each, unless they are fast. */
#define MAX_RESULTS 1000
#define CACHE_LINE_BYTES 64
#define MAX_SPACER_BYTES (2 * MiB)
/* A later placement starts from warm code and known reference chains. */
#define LATER_MIN_SAMPLES 8
#define PLAIN_MIN_SAMPLES 4

/* If undisturbed placements differ by more than this fraction, up to this many are measured. */
#define AGREEMENT_FRACTION 0.005
#define DISAGREEING_COUNT 9

/* How long to wait for the first undisturbed placement. */
#define CONTENDED_SECONDS 0.5

/* The buffers of a session are the same in every placement. */
static bool has_own_buffers(const struct measurement *m)
{
    for (size_t i = 0; i < m->memory.linker.kernel->buffer_count; i++)
        if (!m->memory.buffers[i].is_persistent)
            return true;
    return false;
}

/* Code with no subroutines and no memory of its own has only its alignment to vary. */
static bool is_plain_code(const struct measurement *m)
{
    const struct linker *linker = &m->memory.linker;
    /* A basic block keeps the pages that its trial runs have mapped. */
    if (m->kernel->basic_block.is_enabled)
        return true;
    return !has_own_buffers(m) && linker->data_size == 0 && !linker_has_stage(linker, STAGE_TEXT) &&
           !linker->kernel->program;
}

static struct placement_limits get_limits(const struct measurement *m, size_t result_count)
{
    static const struct placement_limits one = {.max_count = 1};
    const struct sampling_config *sampling = m->input->sampling;
    if (measurement_is_stopped(m) || m->group || m->kernel->is_survey)
        return one;
    if (m->input->options.placement_count != AUTOMATIC)
        return (struct placement_limits){.max_count = m->input->options.placement_count};
    if (m->cpu->info.is_emulated || (result_count > MAX_RESULTS && !sampling->has_fast_placements))
        return one;
    struct placement_limits limits = sampling->placements;
    if (is_plain_code(m))
        limits.target_count = MIN_PLACEMENTS_FOR_SPREAD;
    return limits;
}

static bool needs_more_placements(const struct placements *placements, const struct measurement *m,
                                  const struct placement_limits *limits)
{
    if (placements->count >= limits->max_count)
        return false;
    if (m->input->options.placement_count != AUTOMATIC)
        return true;
    double seconds = ticks_to_seconds(m->cpu, clock_read() - placements->start_ticks);
    double values[JOB_MAX_PLACEMENTS];
    size_t count = placement_results_get_values(placements, m, EVENT_CYCLES, values);
    size_t undisturbed_count = placement_results_count_undisturbed(placements, m->cpu);
    if (undisturbed_count < placements->count && seconds >= m->input->options.quiet_wait_seconds)
        return false;
    /* On a CPU that stays contended, a long plan would otherwise wait for every result. */
    if (undisturbed_count == 0 && placements->was_contended)
        return false;
    if (undisturbed_count < MIN_PLACEMENTS_FOR_SPREAD)
        return seconds < limits->timeout_seconds &&
               (undisturbed_count > 0 || seconds < CONTENDED_SECONDS);
    if (seconds >= limits->target_seconds || count == 0)
        return false;
    struct interval interval = stats_get_interval(values, count);
    bool agree =
        count == undisturbed_count && interval.half_width <= AGREEMENT_FRACTION * interval.median;
    return undisturbed_count < (agree ? limits->target_count : DISAGREEING_COUNT);
}

/*
 * Returns a region to map before the buffers. Memory that was just freed is allocated next, so they
 * would otherwise get the same pages again.
 */
static struct region create_spacer(const struct measurement *m, unsigned placement_index)
{
    uint64_t size = 0;
    for (size_t i = 0; i < m->kernel->buffer_count; i++)
        size = MAX(size, MIN(m->memory.buffers[i].size, MAX_SPACER_BYTES));
    return (struct region){BUFFER_ADDRESS(KERNEL_MAX_BUFFERS, m->cpu->address_shift),
                           size * (1 + (placement_index - 1) % 8), REGION_BUFFER, .align = 4 * KiB,
                           .requested_page_size = size == MAX_SPACER_BYTES ? size : 4 * KiB};
}

/* Plain code keeps the memory of `m` if that is mapped, as mapping it again would move nothing. */
static bool shares_memory(const struct measurement *m)
{
    return is_plain_code(m) && m->memory.region_count > 0;
}

static bool open_placement(struct measurement *moved, const struct measurement *m)
{
    if (!shares_memory(m))
        return measurement_open(moved) &&
               (!m->kernel->basic_block.is_enabled || basic_block_prepare(moved));
    moved->memory = m->memory;
    moved->memory.options = &moved->input->options;
    moved->work = m->work;
    measurement_restart_timeout(moved);
    /* Static data and fixed code may point into the subroutines, which then cannot move. */
    if (!m->memory.data && m->memory.fixed_code.region_count == 0)
        linker_set_placement(&moved->memory.linker, moved->input->options.placement_index);
    return true;
}

/* Returns false if `moved` failed, or cannot be combined with the first placement `m`. */
static bool measure_placement(struct measurement *moved, const struct measurement *m)
{
    if (!open_placement(moved, m) || kernel_memory_find_misplaced(&moved->memory))
        return false;
    if (!measurement_run_passes(moved) || !linearity_check(moved))
        return false;
    /* The check stage may write outputs, and any placement may supply those of the result. */
    if (!is_plain_code(m) && !measurement_verify_output(moved))
        return false;
    measurement_read_outputs(moved);
    return moved->event_count == m->event_count;
}

bool placements_add(struct placements *placements, struct measurement *m, unsigned index,
                    const struct sampling_config *sampling, uint64_t ticks_left)
{
    struct measurement_input input = *m->input;
    input.sampling = sampling;
    input.options.placement_index = index;
    input.options.timeout_seconds = ticks_to_seconds(m->cpu, ticks_left);
    if (!input.options.has_explicit_alignment && m->memory.linker.body_align <= 1)
        input.options.align_offset = linker_get_code_shift(index) % CACHE_LINE_BYTES;
    struct measurement moved;
    measurement_init(&moved, m->cpu, input);
    moved.kernel = m->kernel;
    moved.unroll = m->unroll;
    moved.memory.buffer_cache = placements->buffer_cache;
    moved.hosted = m->hosted;
    measurement_list_events(&moved);
    struct region spacer = create_spacer(m, index);
    bool is_mapped = spacer.size > 0 && platform_map(m->cpu, &spacer, nullptr, &moved.status.error);
    bool ok = measure_placement(&moved, m);
    if (ok)
        placement_results_add(placements, &moved, &m->arena);
    if (moved.status.is_output_wrong)
        m->status = moved.status;
    if (shares_memory(m))
        moved.memory = (struct kernel_memory){};
    measurement_free(&moved);
    if (is_mapped)
        platform_unmap(m->cpu, &spacer);
    return ok;
}

/* Measures one more placement, within `ticks_left`. Returns false if it did not finish. */
static bool add_placement(struct placements *placements, struct measurement *m, uint64_t ticks_left)
{
    struct sampling_config sampling =
        m->input->sampling->has_fast_placements ? search_sampling : *m->input->sampling;
    sampling.contention_seconds = MIN(sampling.contention_seconds, default_sampling.settle_seconds);
    sampling.min_samples =
        MIN(sampling.min_samples, is_plain_code(m) ? PLAIN_MIN_SAMPLES : LATER_MIN_SAMPLES);
    return placements_add(placements, m, (unsigned)placements->count, &sampling, ticks_left);
}

void placements_measure(struct placements *placements, struct measurement *m, size_t result_count)
{
    struct placement_limits limits = get_limits(m, result_count);
    bool is_fixed = m->input->options.placement_count != AUTOMATIC;
    placements->is_listed = limits.max_count > 1;
    placement_results_add(placements, m, &m->arena);
    /* All placements together keep within one timeout, which a target's supervisor relies on. */
    uint64_t first_ticks = clock_read() - placements->start_ticks;
    uint64_t deadline = placements->start_ticks + measurement_get_timeout_ticks(m);
    while (needs_more_placements(placements, m, &limits)) {
        uint64_t now = clock_read();
        if (!is_plain_code(m))
            kernel_memory_close(&m->memory);
        if (now + first_ticks >= deadline || !add_placement(placements, m, deadline - now))
            break;
    }
    placement_results_combine(placements, m, is_fixed || m->input->sampling->has_fast_placements);
}

static void write_values(const struct placements *placements, const struct measurement *m,
                         size_t column, const char *name, struct text *out)
{
    double values[JOB_MAX_PLACEMENTS];
    size_t count = placement_results_get_values(placements, m, column, values);
    if (count > 0)
        json_put_reals(out, name, values, count);
}

void placements_write(const struct placements *placements, const struct measurement *m,
                      struct text *out)
{
    if (!placements->is_listed)
        return;
    json_open(out, "placements");
    json_put_integer(out, "count", (int64_t)placements->count);
    json_put_bool(out, "combined", true);
    json_open(out, "values");
    for (size_t i = 0; i < m->listed_count; i++)
        write_values(placements, m, i, m->events[i].name, out);
    const struct metrics *metrics = m->input->options.metrics;
    for (size_t i = 0; metrics && i < metrics->shown_count; i++)
        write_values(placements, m, m->event_count + i, metrics->shown[i].metric->name, out);
    json_close(out);
    json_close(out);
}
