#include "bench/profile/collector.h"

#define DEFAULT_SAMPLES 10000
/* The PMU model single-steps for each precise sample, which takes milliseconds. */
#define DEFAULT_EMULATED_PRECISE_SAMPLES 500
/* The time between samples. An interrupt takes a few microseconds. */
#define DEFAULT_INTERVAL_SECONDS 100e-6
#define MIN_INTERVAL_SECONDS 20e-6
/* In events. An interrupt itself causes some events in the kernel, such as TLB misses. */
#define MIN_PERIOD 100
/* Half of it exceeds the shortest periods of IBS and of PEBS, and the depth of branch records. */
#define MIN_PRECISE_PERIOD 300
#define RUN_SECONDS 20e-3
/* The period of loads and branches is judged once this many samples were expected. */
#define MIN_EXPECTED_SAMPLES 32
#define MAX_PERIOD_DIVISOR 16
/* A kernel has no loads or taken branches if none of at least this many expected samples came. */
#define MIN_EMPTY_SAMPLES 1000

static uint64_t get_max_period(const struct profile *profile)
{
    return MIN(profile->sampler.method.max_period ?: JOB_MAX_PERIOD, JOB_MAX_PERIOD);
}

/*
 * Returning from an interrupt causes about as many events as the skid. If those filled a period,
 * the kernel would make no progress. One large skid alone is ignored: it may include an SMI.
 */
static void raise_period_above_skid(struct profile *profile)
{
    uint64_t skid = MIN(profile->sampler.skid, profile->last_skid);
    profile->last_skid = profile->sampler.skid;
    if (profile->period < 3 * skid)
        profile->min_period = profile->period = MIN(4 * skid, get_max_period(profile));
}

/*
 * Returns whether the instruction at `pc` of a precise sample was measured. `is_measured` is the
 * state at the interrupt, which comes later, so it decides only what the address leaves open.
 */
static bool is_sample_measured(const struct profile *profile, uint64_t pc, bool is_measured)
{
    const struct linker *linker = &profile->m->memory.linker;
    bool has_other_callers = linker_has_stage(linker, STAGE_INIT) ||
                             linker_has_stage(linker, STAGE_LATE_INIT) ||
                             linker_has_stage(linker, STAGE_FINISH);
    if (linker->has_markers)
        return is_measured;
    return is_measured || !has_other_callers ||
           unwind_classify_address(&profile->unwinder, pc) == CODE_BODY;
}

/* Adds the sample of an event or a load. Returns false if it is outside the kernel. */
static bool add_code_sample(struct profile *profile, const struct interrupted_frame *frame,
                            bool is_measured)
{
    const struct precise_sample *sample = &profile->sampler.sample;
    enum precise_kind kind = profile->sampler.precise_kind;
    struct call_stack stack;
    if (kind == PRECISE_NONE
            ? !is_measured || !unwind_stack(&profile->unwinder, frame, &stack)
            : !is_sample_measured(profile, sample->pc, is_measured) ||
                  !unwind_precise_stack(&profile->unwinder, frame, sample->pc, &stack))
        return false;
    if (kind == PRECISE_LOADS && !sample->is_load)
        return true;
    profile->sample_count++;
    if (kind != PRECISE_LOADS || load_profile_add_sample(&profile->loads, &sample->load, &stack))
        histogram_add_sample(&profile->histogram, &stack);
    return true;
}

static bool add_branch_sample(struct profile *profile, bool is_measured)
{
    bool is_inside =
        branch_profile_add_sample(&profile->branches, &profile->sampler.sample, is_measured);
    profile->sample_count += is_inside;
    return is_inside;
}

void collector_handle_sample(struct sampler *sampler, const struct interrupted_frame *frame)
{
    struct profile *profile = (struct profile *)sampler;
    bool is_measured = sampling_is_in_block(&profile->harness, BRACKET_PROBE) &&
                       !harness_is_paused(&profile->harness);
    bool is_inside = sampler->precise_kind == PRECISE_BRANCHES
                         ? add_branch_sample(profile, is_measured)
                         : add_code_sample(profile, frame, is_measured);
    profile->inside_count += is_inside;
    profile->outside_count += !is_inside;
    raise_period_above_skid(profile);
    platform_schedule_interrupt(profile->m->cpu,
                                sampling_jitter_period(&profile->random_state, profile->period));
}

/* Returns the number of samples that a round should give: at most the target count, by default. */
static double get_samples_per_round(const struct profile *profile)
{
    const struct cpu_context *cpu = profile->m->cpu;
    double seconds = ticks_to_seconds(cpu, profile->timing.block_ticks);
    if (cpu->job->measure.period)
        return seconds / MIN_INTERVAL_SECONDS;
    return MIN(seconds / DEFAULT_INTERVAL_SECONDS, (double)profile->target_count);
}

/* Returns --period in the sampler's unit, or the shortest period that is allowed if that is more.
 */
static uint64_t get_min_period(const struct profile *profile)
{
    const struct cpu_context *cpu = profile->m->cpu;
    double period = (double)cpu->job->measure.period;
    if (!profile->sampler.event)
        period *= (double)cpu->clock_hz / 1e9;
    period = MAX(period, profile->sampler.precise_kind ? MIN_PRECISE_PERIOD : MIN_PERIOD);
    return (uint64_t)MIN(period, (double)get_max_period(profile));
}

static bool has_unknown_rate(const struct profile *profile)
{
    return profile->sampler.precise_kind == PRECISE_LOADS ||
           profile->sampler.precise_kind == PRECISE_BRANCHES;
}

/* Returns the number of samples that the rounds with the current period should have given. */
static double get_expected_samples(const struct profile *profile)
{
    return get_samples_per_round(profile) * (double)profile->round_count;
}

/* Returns whether the period has given less than half of the expected samples, and can fall. */
static bool is_period_too_long(const struct profile *profile)
{
    double expected = get_expected_samples(profile);
    return has_unknown_rate(profile) && profile->period > profile->min_period &&
           expected >= MIN_EXPECTED_SAMPLES && (double)profile->inside_count < expected / 2;
}

static void lower_period_to_rate(struct profile *profile)
{
    double expected = get_expected_samples(profile);
    double fraction = MAX((double)profile->inside_count / expected, 1.0 / MAX_PERIOD_DIVISOR);
    profile->period = MAX((uint64_t)((double)profile->period * fraction), profile->min_period);
}

static void reset_samples(struct profile *profile)
{
    struct measurement *m = profile->m;
    struct arena *arena = &profile->arena;
    arena_free(arena);
    histogram_init(&profile->histogram, arena, m->kernel, &profile->debug_info);
    if (profile->sampler.precise_kind == PRECISE_LOADS)
        load_profile_init(&profile->loads, arena, &profile->data_map, profile->range,
                          profile->target_count);
    if (profile->sampler.precise_kind == PRECISE_BRANCHES)
        branch_profile_init(&profile->branches, arena, &profile->unwinder,
                            m->memory.linker.has_markers);
    profile->sample_count = profile->inside_count = profile->outside_count = 0;
    profile->round_count = 0;
}

/* Returns the number of rounds to run in one critical section. */
static uint64_t choose_round_count(const struct profile *profile)
{
    const struct measurement *m = profile->m;
    double seconds = MIN(RUN_SECONDS, DEFAULT_INTERVAL_SECONDS * (double)profile->target_count);
    seconds = MIN(seconds, m->input->options.timeout_seconds / 8);
    uint64_t round_count = seconds_to_ticks(m->cpu, seconds) / profile->timing.round_ticks;
    return MIN(MAX(round_count, 1), harness_get_max_rounds(&profile->harness));
}

static bool run_rounds(struct profile *profile, uint64_t round_count)
{
    struct measurement *m = profile->m;
    /* A random phase, as if sampling had never stopped. */
    uint64_t period = profile->period;
    uint64_t first = sampling_jitter_period(&profile->random_state, period) - period / 2;
    profile->round_count += round_count;
    if (!sampling_run_rounds(m, &profile->harness, round_count, MAX(first, 1)))
        return false;
    /* Linux may move an event to another counter, which does not affect sampling. */
    return !m->status.counters_lost || !m->cpu->is_privileged ||
           status_fail(&m->status, STATUS_ERROR, "the counters were reprogrammed or taken away");
}

/* A kernel without loads or taken branches need not run until the timeout. */
static bool has_enough_samples(const struct profile *profile)
{
    return profile->sample_count >= profile->target_count * 19 / 20 + 1 ||
           (has_unknown_rate(profile) && profile->sample_count == 0 &&
            !is_period_too_long(profile) &&
            get_expected_samples(profile) >= (double)MAX(profile->target_count, MIN_EMPTY_SAMPLES));
}

static uint64_t choose_target_count(const struct profile *profile)
{
    const struct cpu_context *cpu = profile->m->cpu;
    if (cpu->job->measure.sample_count != AUTOMATIC)
        return cpu->job->measure.sample_count;
    return cpu->info.is_emulated && profile->sampler.precise_kind ? DEFAULT_EMULATED_PRECISE_SAMPLES
                                                                  : DEFAULT_SAMPLES;
}

/* Samples complete rounds only, or the start of a long kernel would be overrepresented. */
bool collector_run(struct profile *profile, double event_count)
{
    profile->target_count = choose_target_count(profile);
    uint64_t end = clock_read() + measurement_get_timeout_ticks(profile->m) / 2;
    uint64_t round_count = choose_round_count(profile);
    uint64_t run_ticks = round_count * profile->timing.round_ticks;
    double initial =
        MIN(event_count / get_samples_per_round(profile), (double)get_max_period(profile));
    profile->min_period = get_min_period(profile);
    profile->period = MAX((uint64_t)initial, profile->min_period);
    profile->last_skid = 0;
    /* The period falls only before `end`, and rises by at least a third, so the loop ends. */
    for (uint64_t period = 0, start = 0;;) {
        /* Samples of different periods would have different weights. */
        if (period != profile->period) {
            reset_samples(profile);
            start = clock_read();
        }
        period = profile->period;
        if (!run_rounds(profile, round_count))
            return false;
        if (period != profile->period)
            continue;
        if (has_enough_samples(profile) || clock_read() + run_ticks >= end)
            return true;
        /* A new period discards the samples, so there must be time to replace them. */
        if (is_period_too_long(profile) && 2 * clock_read() - start < end)
            lower_period_to_rate(profile);
    }
}
