/* Chooses how many copies of a kernel go in a block. */
#include "bench/measure/hosted_kernel.h"
#include "bench/measure/measurement_phases.h"
#include "bench/measure/pass.h"

/*
 * A block of this many instructions is too long for any core's loop buffer, and the two blocks
 * together fit the smallest cache of decoded instructions. So both are fetched in the same way.
 */
#define BLOCK_INSTRUCTIONS 240
#define BLOCK_BYTES (4 * KiB)
/* Each pause or resume marker adds its own counter reads to the code. */
#define COPIES_WITH_MARKERS 8
/*
 * Each call site of a C body gives its branches another history. Many would overflow the branch
 * predictor, which a program that calls the function in a loop does not.
 */
#define CALL_SITES 2

/* Copies beyond BLOCK_SECONDS add no precision. Beyond SLOW_SECONDS, doubling only wastes time. */
#define BLOCK_SECONDS 30e-6
#define SLOW_SECONDS 1e-3
#define MIN_DOUBLED_ITERATIONS 8

/* Rounds `max_count` down to a multiple of as many pipeline widths as possible. */
static uint64_t round_factor(uint64_t max_count)
{
    static const uint64_t choices[] = {240, 120, 60, 48, 24, 12, 8, 6, 4, 2};
    for (size_t i = 0; i < ARRAY_SIZE(choices); i++)
        if (choices[i] <= max_count)
            return choices[i];
    return 1;
}

/* Times one execution against an empty block. This also finds a fault in the first copy. */
static bool time_single_execution(struct measurement *m, double *seconds)
{
    struct harness *harness = measurement_create_harness(m, 2, hosted_get_batch_size(m));
    harness_add_probe(harness, harness_clock_probe);
    if (!measurement_load_harness(m, harness))
        return false;
    struct run_exit run_exit;
    bool completed = true;
    double timeout = *seconds = m->input->options.timeout_seconds;
    platform_enter_critical(m->cpu, m->deadline_ticks);
    /* The first attempt includes cold caches and page faults. */
    for (int attempt = 0; attempt < 3; attempt++) {
        completed = harness_run_rounds(harness, 1, &run_exit);
        if (!completed)
            break;
        *seconds = MIN(*seconds, ticks_to_seconds(m->cpu, harness_get_count(harness, 0, 1, 0)));
        if (*seconds > timeout / 100 || *seconds < BLOCK_SECONDS / BLOCK_INSTRUCTIONS)
            break;
    }
    platform_leave_critical(m->cpu);
    harness_unload(harness);
    double empty = ticks_to_seconds(m->cpu, harness_get_count(harness, 0, 0, 0));
    *seconds = MAX(*seconds - MIN(empty, BLOCK_SECONDS), 1e-9);
    return completed || measurement_fail_run(m, harness, &run_exit);
}

/*
 * Only a loop can lengthen a sample for a counter that seldom updates, such as an energy counter.
 */
static bool is_too_short(const struct measurement *m, double seconds)
{
    for (size_t i = 0; i < m->event_count; i++)
        if (!m->events[i].reason[0] && m->events[i].min_seconds > seconds)
            return true;
    return false;
}

static void choose_factor(struct measurement *m, double seconds)
{
    const struct linker *linker = &m->memory.linker;
    seconds = MAX(seconds / m->cpu->limits->slowdown, BLOCK_SECONDS / BLOCK_INSTRUCTIONS / 2);
    uint64_t max_count = MIN(BLOCK_INSTRUCTIONS / MAX(linker->body_instruction_count, 1),
                             BLOCK_BYTES / MAX(linker->body_size, 1));
    max_count = MIN(max_count, (uint64_t)(BLOCK_SECONDS / seconds));
    if (is_emulated_without_pmu(m->cpu))
        max_count = MIN(max_count, EMULATED_UNROLL);
    if (linker->has_markers)
        max_count = MIN(max_count, COPIES_WITH_MARKERS);
    if (kernel_calls_function(m->kernel) && m->unroll.is_doubled &&
        m->unroll.loop_count == AUTOMATIC)
        max_count = MIN(max_count, CALL_SITES);
    m->unroll.factor = round_factor(MIN(max_count, hosted_get_max_copies(m)));
    /* A survey shows the spread of single executions, if one is long enough to time. */
    double slow_seconds = m->kernel->is_survey ? m->input->sampling->block_seconds : SLOW_SECONDS;
    if (seconds > slow_seconds && m->input->options.loop_count == AUTOMATIC &&
        !is_too_short(m, seconds))
        m->unroll.is_doubled = false;
}

/*
 * A benchmark's loop is not unrolled: a block only requests more iterations of it. Only doubled
 * blocks give exact instruction counts, so an emulator uses them wherever time allows.
 */
static void choose_benchmark_factor(struct measurement *m, double seconds)
{
    const struct measure_options *options = &m->input->options;
    uint64_t batch_size = hosted_get_batch_size(m), limit = hosted_get_iteration_limit(m);
    bool is_emulated = m->cpu->info.is_emulated;
    m->unroll.factor = (options->unroll == AUTOMATIC ? 1 : options->unroll) * batch_size;
    bool is_slow = seconds > (is_emulated ? options->timeout_seconds / 100 : SLOW_SECONDS);
    if (is_slow && options->loop_count == AUTOMATIC && !is_too_short(m, seconds))
        m->unroll.is_doubled = false;
    /* With few iterations in a call, one of the blocks would always follow the set-up. */
    if (limit && limit < (is_emulated ? 2 : MIN_DOUBLED_ITERATIONS) * m->unroll.factor)
        m->unroll.is_doubled = false;
}

bool measurement_is_single(const struct measurement *m)
{
    return m->input->options.single || m->input->options.cache == CACHE_COLD ||
           m->kernel->is_single;
}

bool measurement_choose_unroll(struct measurement *m)
{
    double seconds = 0;
    if (!hosted_prepare(m))
        return false;
    bool needs_timing = !m->unroll.consumes_setup && !measurement_is_single(m) &&
                        m->input->options.unroll == AUTOMATIC && !m->input->is_known_fast;
    if (needs_timing && !time_single_execution(m, &seconds))
        return false;
    measurement_set_unroll(m, seconds);
    return true;
}

void measurement_set_unroll(struct measurement *m, double seconds)
{
    const struct measure_options *options = &m->input->options;
    bool consumes_setup = m->unroll.consumes_setup;
    if (consumes_setup || measurement_is_single(m)) {
        m->unroll = (struct unroll_config){.factor = hosted_get_batch_size(m),
                                           .is_single = true,
                                           .consumes_setup = consumes_setup};
        return;
    }
    m->unroll = (struct unroll_config){options->unroll, options->loop_count,
                                       .is_doubled = options->baseline == BASELINE_COPIES};
    if (m->kernel->benchmark_address)
        choose_benchmark_factor(m, seconds);
    else if (options->unroll == AUTOMATIC)
        choose_factor(m, seconds);
    /* Against an empty block, a loop's own cost would not cancel. */
    if (!m->unroll.is_doubled && m->unroll.loop_count == AUTOMATIC)
        m->unroll.loop_count = 0;
    /*
     * A sample is the cost of the longer block's second half. That half needs the alignment of the
     * first if the job requests an alignment, or if it is a single large or slow copy.
     */
    bool is_large = options->unroll == AUTOMATIC && m->unroll.factor == 1;
    m->unroll.is_realigned = m->unroll.is_doubled && (options->has_explicit_alignment || is_large);
}
