#include "bench/validate/rounds.h"

#include "bench/stats/paired_ratio.h"
#include "bench/validate/placement_results.h"
#include "lib/libc.h"

/* Consecutive placements move the code by 16 bytes within its cache line. */
#define ALIGNMENT_COUNT 4
/* Rounds that have each alignment in each of the two orders. */
#define BATCH_ROUNDS (2 * ALIGNMENT_COUNT)
#define MIN_ROUNDS (2 * BATCH_ROUNDS)
#define MAX_ROUNDS 4096
/* The rounds cycle through this many placements, and a result keeps at most this many. */
#define PLACEMENT_COUNT 32
#define MAX_KEPT_PLACEMENTS 24

/* The uncertainty of a ratio that ends the rounds, and the least that is ever claimed. */
#define TARGET_UNCERTAINTY 0.005
#define MIN_UNCERTAINTY 0.002
/* For each build: how long to wait for TARGET_UNCERTAINTY, and for the gate to be decided. */
#define TARGET_SECONDS 0.15
#define GATE_SECONDS 4.0

/* Builds whose costs are within this factor are measured with the same blocks. */
#define SIMILAR_COST_FACTOR 2

static size_t get_event(const struct measurement *m)
{
    return m->cpu->info.is_emulated ? EVENT_INSTRUCTIONS : EVENT_CYCLES;
}

/* The layout of the blocks has a small effect of its own, which must not enter the ratio. */
static bool can_share_unroll(const struct measurement *m, const struct measurement *baseline)
{
    const struct unroll_config *own = &m->unroll, *other = &baseline->unroll;
    double cost = m->result.counts[get_event(m)].summary.value;
    double baseline_cost = baseline->result.counts[get_event(m)].summary.value;
    return !own->consumes_setup && !other->consumes_setup && own->is_single == other->is_single &&
           m->memory.linker.body_size == baseline->memory.linker.body_size &&
           m->memory.linker.has_markers == baseline->memory.linker.has_markers &&
           cost <= SIMILAR_COST_FACTOR * baseline_cost &&
           baseline_cost <= SIMILAR_COST_FACTOR * cost;
}

/* Measures each build once. Returns false if one did not finish by `deadline`. */
static bool run_round(struct build_run *builds, size_t count, size_t round, uint64_t deadline)
{
    bool is_reversed = (round + round / ALIGNMENT_COUNT) % 2;
    for (size_t i = 0; i < count; i++) {
        struct build_run *build = &builds[is_reversed ? count - 1 - i : i];
        struct measurement *m = build->m;
        uint64_t now = clock_read();
        if (!build->is_interleaved)
            continue;
        if (now >= deadline ||
            !placements_add(&build->placements, m, round % PLACEMENT_COUNT, &round_sampling,
                            MIN(deadline - now, measurement_get_timeout_ticks(m))))
            return false;
        ARENA_PUSH(&m->arena, build->costs, build->cost_count,
                   placement_results_get_last(&build->placements, m->cpu, get_event(m)));
        if (m->input->options.placement_count == AUTOMATIC)
            placement_results_trim(&build->placements, m->cpu, MAX_KEPT_PLACEMENTS);
    }
    return true;
}

/* Returns the ratio over the undisturbed rounds, or all if `accepts_noisy`; and counts them. */
static struct quantity estimate_ratio(const struct build_run *build,
                                      const struct build_run *baseline, bool accepts_noisy,
                                      size_t *used_count)
{
    size_t count = MIN(build->cost_count, baseline->cost_count);
    struct cost_pair *pairs = xrealloc(nullptr, MAX(count, 1) * sizeof(*pairs));
    size_t noisy_count = 0;
    *used_count = 0;
    for (size_t round = 0; round < count; round++) {
        struct quantity cost = build->costs[round];
        quantity_merge_flags(&cost, &baseline->costs[round]);
        if (cost.reason || (cost.is_noisy && !accepts_noisy))
            continue;
        noisy_count += cost.is_noisy;
        pairs[(*used_count)++] =
            (struct cost_pair){baseline->costs[round].value, cost.value, round % ALIGNMENT_COUNT};
    }
    struct quantity ratio = paired_ratio_estimate(pairs, *used_count, ALIGNMENT_COUNT);
    free(pairs);
    const struct measurement *m = build->m;
    ratio.is_noisy = 2 * noisy_count > *used_count;
    ratio.is_estimate = m->result.counts[get_event(m)].is_from_clock;
    ratio.is_emulated = m->cpu->info.is_emulated;
    if (!ratio.is_emulated)
        ratio.uncertainty = MAX(ratio.uncertainty, MIN_UNCERTAINTY * ratio.value);
    return ratio;
}

/* Uses only the undisturbed rounds, unless all together give a much narrower interval. */
static void update_ratio(struct build_run *build, const struct build_run *baseline)
{
    size_t total_count;
    struct quantity overall = estimate_ratio(build, baseline, true, &total_count);
    build->ratio = estimate_ratio(build, baseline, false, &build->round_count);
    if (build->ratio.reason ||
        (!overall.reason && build->ratio.uncertainty > 2 * overall.uncertainty)) {
        build->ratio = overall;
        build->round_count = total_count;
    }
}

/* Returns true if the ratio of `build` needs more rounds, after `seconds` for each build. */
static bool needs_more_rounds(const struct build_run *build, double seconds)
{
    const struct quantity *ratio = &build->ratio;
    const struct job *job = build->m->cpu->job;
    if (ratio->reason)
        return false;
    double distance = __builtin_fabs(ratio->value - 1 - job->compare.fail_above_percent / 100);
    if (job_has_option(job, OPTION_FAIL_ABOVE) && distance <= ratio->uncertainty)
        return seconds < GATE_SECONDS;
    return ratio->uncertainty > TARGET_UNCERTAINTY * ratio->value && seconds < TARGET_SECONDS;
}

/* Updates the ratios of `builds`, and returns true if any needs more rounds. */
static bool update_ratios(struct build_run *builds, size_t count, double seconds)
{
    bool needs_more = false;
    for (size_t i = 1; i < count; i++) {
        update_ratio(&builds[i], builds);
        needs_more |= needs_more_rounds(&builds[i], seconds);
    }
    return needs_more;
}

static size_t get_max_round_count(const struct measurement *m)
{
    uint64_t requested = m->input->options.placement_count;
    if (m->kernel->is_survey || requested == 1)
        return 0;
    if (requested != AUTOMATIC)
        return requested;
    return m->cpu->info.is_emulated ? 0 : MAX_ROUNDS;
}

static void run_rounds(struct build_run *builds, size_t count)
{
    const struct measurement *m = builds->m;
    uint64_t start = clock_read();
    /* All builds together keep within one timeout each, which a target's supervisor relies on. */
    uint64_t deadline = builds->placements.start_ticks + count * measurement_get_timeout_ticks(m);
    /* The estimate sorts all rounds, so it is repeated at growing intervals. */
    size_t next_check = MIN_ROUNDS;
    for (size_t round = 0; round < get_max_round_count(m); round++) {
        if (round == next_check && m->input->options.placement_count == AUTOMATIC) {
            double seconds = ticks_to_seconds(m->cpu, clock_read() - start) / (double)count;
            if (!update_ratios(builds, count, seconds))
                return;
            next_check += ALIGN_UP(round / 4, BATCH_ROUNDS);
        }
        bool is_complete = run_round(builds, count, round, deadline);
        buffer_cache_clear(builds->placements.buffer_cache, m->cpu);
        if (!is_complete)
            return;
    }
}

void rounds_measure(struct build_run *builds, size_t count)
{
    struct unroll_config own_unrolls[JOB_MAX_BUILDS];
    struct buffer_cache buffer_cache = {};
    for (size_t i = 0; i < count; i++) {
        builds[i].placements.buffer_cache = &buffer_cache;
        own_unrolls[i] = builds[i].m->unroll;
        if (builds->is_interleaved && builds[i].is_interleaved &&
            can_share_unroll(builds[i].m, builds->m))
            builds[i].m->unroll = builds->m->unroll;
    }
    run_rounds(builds, count);
    const struct plan_item *first = builds->m->input->item;
    bool has_baseline = strcmp(first->build_name, first->baseline_name) == 0;
    update_ratios(builds, count, 0);
    for (size_t i = 0; i < count; i++) {
        struct build_run *build = &builds[i];
        build->placements.buffer_cache = nullptr;
        if (i == 0 || !has_baseline)
            build->ratio.reason = "there is no baseline";
        if (!build->m->status.is_complete)
            continue;
        build->placements.is_listed = build->placements.count > 0;
        /* The first placement only chose the blocks, unless there is no other. */
        if (build->placements.count == 0) {
            build->m->unroll = own_unrolls[i];
            placement_results_add(&build->placements, build->m, &build->m->arena);
        }
        placement_results_combine(&build->placements, build->m,
                                  build->m->input->options.placement_count != AUTOMATIC);
    }
}

void rounds_write_ratio(const struct build_run *build, struct text *out)
{
    const struct measurement *m = build->m;
    if (build->ratio.reason || measurement_is_stopped(m))
        return;
    json_open(out, "ratio");
    json_put_string(out, "event", rounds_get_event_name(m->cpu->info.is_emulated));
    quantity_write(&build->ratio, out);
    json_put_integer(out, "rounds", (int64_t)build->round_count);
    json_close(out);
}
