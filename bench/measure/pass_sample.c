/* Decides how many rounds of a pass to run. All of this runs inside the critical section. */
#include "bench/measure/hosted_kernel.h"
#include "bench/measure/pass.h"

/* A pass is contended if it has run this many rounds, plus four for each clean sample. */
#define MIN_CONTENDED_ROUNDS 64
#define SURVEY_SECONDS 1.0

/* The target duration of one run of the harness. */
#define RUN_SECONDS 0.01

/* With its pauses, the block of a benchmark may last this many times its target. */
#define MAX_PAUSED_FACTOR 100

/* With --samples, this part of the remaining time is kept in reserve. */
#define FIXED_RESERVE_DIVISOR 5

/* If `is_calibrating`, a reference pair whose length is fixed runs only one iteration. */
static bool run_rounds(struct pass *pass, size_t round_count, bool is_calibrating)
{
    uint64_t *iteration_counts = pass->m->memory.control->iteration_counts;
    for (size_t i = 0; i < PAIR_COUNT; i++) {
        const struct block_pair *pair = &pass->pairs[i];
        bool is_idle = is_calibrating && i != PAIR_KERNEL && !pair->target_ticks;
        if (i == PAIR_KERNEL || pair->first_block)
            iteration_counts[pair->first_block] = iteration_counts[pair->first_block + 1] =
                is_idle ? 1 : pair->iteration_count;
    }
    uint64_t start = clock_read();
    bool completed = harness_run_rounds(&pass->harness, round_count, &pass->run_exit);
    pass->round_ticks = MAX((clock_read() - start) / round_count, 1);
    return completed && !pass->run_exit.counters_lost;
}

bool pass_run_rounds(struct pass *pass, size_t round_count)
{
    return run_rounds(pass, round_count, false);
}

/* Returns the difference between the minimum ticks of the two blocks of `pair` in the last run. */
static uint64_t get_pair_ticks(const struct pass *pass, const struct block_pair *pair,
                               size_t round_count)
{
    uint64_t min_ticks[2] = {UINT64_MAX, UINT64_MAX};
    for (size_t round = 0; round < round_count; round++)
        for (size_t i = 0; i < 2; i++)
            min_ticks[i] = MIN(min_ticks[i], pass_get_ticks(pass, round, pair->first_block + i));
    return min_ticks[1] > min_ticks[0] ? min_ticks[1] - min_ticks[0] : 0;
}

/* Returns the minimum ticks of the shorter block of the kernel in the last run, with its pauses. */
static uint64_t get_elapsed_ticks(const struct pass *pass, size_t round_count)
{
    uint64_t ticks = UINT64_MAX;
    for (size_t round = 0; round < round_count; round++)
        ticks = MIN(ticks, harness_get_total_count(&pass->harness, round, 0, pass->clock_probe));
    return ticks;
}

/*
 * Returns false if the iteration count of `pair` is final. It grows in steps, since a short block
 * is timed imprecisely.
 */
static bool grow_iteration_count(struct pass *pass, struct block_pair *pair, size_t round_count)
{
    if (!pair->target_ticks)
        return false;
    uint64_t ticks = get_pair_ticks(pass, pair, round_count);
    if (pair == &pass->pairs[PAIR_KERNEL] && pass->m->kernel->benchmark_address)
        ticks = MAX(ticks, get_elapsed_ticks(pass, round_count) / MAX_PAUSED_FACTOR);
    /*
     * Copies that take no time would never reach the target, so the loop's own time also ends it.
     */
    uint64_t limit = is_emulated_without_pmu(pass->m->cpu) ? EMULATED_ITERATIONS : UINT32_MAX;
    if (pair == &pass->pairs[PAIR_KERNEL])
        limit = MIN(limit, MAX(hosted_get_max_copies(pass->m) / pair->unroll, 1));
    if (ticks >= pair->target_ticks || pair->iteration_count > pair->target_ticks / 2 ||
        pair->iteration_count == limit) {
        pair->target_ticks = 0;
        return false;
    }
    double factor = MIN(1.1 * (double)pair->target_ticks / (double)MAX(ticks, 1), 16);
    pair->iteration_count = MIN((uint64_t)((double)pair->iteration_count * factor) + 1, limit);
    return true;
}

bool pass_calibrate(struct pass *pass)
{
    struct block_pair *kernel = &pass->pairs[PAIR_KERNEL];
    uint64_t last_good_count = 0;
    bool is_growing = false;
    for (size_t i = 0; i < PAIR_COUNT; i++)
        is_growing |= pass->pairs[i].target_ticks != 0;
    while (is_growing) {
        size_t round_count =
            pass->round_ticks > seconds_to_ticks(pass->m->cpu, RUN_SECONDS) ? 1 : 2;
        if (!run_rounds(pass, round_count, true)) {
            /* A kernel that walks through memory overruns it. Keep the last count that worked. */
            if (last_good_count == 0 || last_good_count == kernel->iteration_count ||
                pass->run_exit.counters_lost || pass->run_exit.kind == RUN_EXIT_TIMEOUT ||
                hosted_is_stopped(pass->m) || pass->m->kernel->benchmark_address)
                return false;
            kernel->iteration_count = last_good_count;
            kernel->target_ticks = 0;
            continue;
        }
        last_good_count = kernel->iteration_count;
        is_growing = false;
        for (size_t i = 0; i < PAIR_COUNT; i++)
            is_growing |= grow_iteration_count(pass, &pass->pairs[i], round_count);
    }
    return true;
}

/*
 * Limits `requested` rounds to the log's capacity, the heap's reserve and RUN_SECONDS; to 1 until a
 * round is timed.
 */
static size_t limit_round_count(const struct pass *pass, size_t requested)
{
    uint64_t max_count =
        pass->round_ticks ? seconds_to_ticks(pass->m->cpu, RUN_SECONDS) / pass->round_ticks : 1;
    max_count = MIN(max_count, hosted_get_max_rounds(pass->m, (uint64_t)pass_get_pair_copies(
                                                                  &pass->pairs[PAIR_KERNEL])));
    return MAX(MIN(requested, MIN(harness_get_max_rounds(&pass->harness) - 1, max_count)), 1);
}

/* The time spent polling is added to `start`, so that it does not count as sampling. */
static bool poll_cancel(struct measurement *m, uint64_t *start)
{
    /* A member of a CPU group must not pause its kernel, so groups are polled between steps. */
    if (m->group || !measurement_is_poll_due(m))
        return true;
    uint64_t deadline = m->deadline_ticks;
    platform_leave_critical(m->cpu);
    bool ok = measurement_poll_cancel(m);
    platform_enter_critical(m->cpu, m->deadline_ticks);
    *start += m->deadline_ticks - deadline;
    return ok;
}

/* Returns this pass's part of the ticks until the deadline, with one part kept in reserve. */
static uint64_t get_time_budget(const struct pass *pass)
{
    const struct measurement *m = pass->m;
    uint64_t now = clock_read();
    uint64_t ticks_left = m->deadline_ticks > now ? m->deadline_ticks - now : 0;
    uint64_t passes_left = m->pass_count - pass->index;
    /* A sample count from --samples gets nearly all of the time. */
    if (m->input->options.sample_count != AUTOMATIC)
        return (ticks_left - ticks_left / FIXED_RESERVE_DIVISOR) / passes_left;
    return ticks_left / (passes_left + 1);
}

static bool run_warm_up(struct pass *pass)
{
    uint64_t configured = pass->m->input->options.warm_up_count;
    size_t requested = configured == AUTOMATIC ? pass->round_ticks == 0 : configured;
    uint64_t start = clock_read(), budget_ticks = get_time_budget(pass);
    while (pass->warm_up_count < requested) {
        size_t round_count = limit_round_count(pass, requested - pass->warm_up_count);
        if (pass->warm_up_count > 0 && clock_read() - start + pass->round_ticks > budget_ticks) {
            pass->is_warm_up_short = true;
            break;
        }
        /* By default this round only times the kernel, so the references need not run in full. */
        if (!poll_cancel(pass->m, &start) ||
            !run_rounds(pass, round_count, configured == AUTOMATIC))
            return false;
        pass->warm_up_count += round_count;
    }
    return true;
}

/*
 * Entering a run flushes the TLBs and disturbs the predictors, so its first round is not a sample.
 */
static bool sample_batch(struct pass *pass, size_t requested)
{
    const struct measurement *m = pass->m;
    bool is_slow = pass->round_ticks > measurement_get_timeout_ticks(m) / 100;
    size_t skipped = m->input->options.warm_up_count != 0 && !is_slow;
    size_t round_count = skipped + limit_round_count(pass, requested);
    if (!pass_run_rounds(pass, round_count))
        return false;
    pass->warm_up_count += skipped;
    for (size_t round = skipped; round < round_count; round++)
        pass_add_round(pass, round);
    return !pass->has_unpaired_markers;
}

/*
 * Returns whether all columns have settled. If one drifts, the earlier half of the samples becomes
 * warm-up.
 */
static bool check_stability(struct pass *pass)
{
    const struct sampling_config *sampling = pass->m->input->sampling;
    struct sample_buffer *clean = &pass->clean;
    for (size_t i = 0; i < pass->column_count; i++) {
        struct series series = pass_get_series(pass, clean, i);
        series.tolerance = sampling->tolerance;
        series.negligible = pass_get_negligible_count(pass, clean, i, sampling->tolerance);
        struct summary summary = stats_summarize(&series, pass->m->input->options.statistic);
        if (summary.stability == STABILITY_DRIFT && series.count >= 2 * sampling->min_samples &&
            pass->restart_count++ < 2)
            clean->first += series.count / 2;
        bool is_at_resolution =
            summary.stability == STABILITY_COARSE &&
            (summary.second - summary.first) * series.copies <= series.resolution;
        if (summary.stability != STABILITY_STEADY && !is_at_resolution)
            return false;
    }
    return true;
}

/* Returns whether four times as many samples would bring the cycles within their tolerance. */
static bool is_nearly_settled(const struct pass *pass)
{
    for (size_t i = 0; i < pass->column_count; i++) {
        if (pass->columns[i].event != EVENT_CYCLES)
            continue;
        struct series series = pass_get_series(pass, &pass->clean, i);
        struct summary summary = stats_summarize(&series, pass->m->input->options.statistic);
        return summary.stability == STABILITY_SPREAD && !pass->m->cpu->info.is_emulated &&
               summary.uncertainty <= 2 * series.tolerance * summary.value;
    }
    return false;
}

/* Returns how many more samples to take after `elapsed_ticks` of sampling; 0 to stop. */
static size_t get_next_batch_size(struct pass *pass, uint64_t elapsed_ticks)
{
    const struct measurement *m = pass->m;
    const struct sampling_config *sampling = m->input->sampling;
    double seconds = ticks_to_seconds(m->cpu, elapsed_ticks);
    size_t count = pass->clean.count - pass->clean.first;
    size_t free_count = pass->clean.capacity - pass->clean.count;
    bool is_fixed = m->input->options.sample_count != AUTOMATIC;
    if (m->kernel->is_survey)
        return is_fixed || seconds < SURVEY_SECONDS ? free_count : 0;

    if (!is_fixed && sampling->max_attempt_count > 0)
        return sampling->max_attempt_count - MIN(pass->attempt_count, sampling->max_attempt_count);

    size_t required = is_fixed ? pass->clean.capacity : sampling->min_samples;
    if (is_emulated_without_pmu(m->cpu) &&
        pass->attempt_count >= MAX(required, sampling->min_samples) && pass->disturbed.count > 0)
        return 0;
    /*
     * The timeout is shorter if the CPU's last pass was contended too, or a long plan would wait
     * for every item.
     */
    size_t min_rounds =
        sampling->contended_rounds ? sampling->contended_rounds : MIN_CONTENDED_ROUNDS;
    bool is_contended = pass->attempt_count >= min_rounds + 4 * pass->clean.count;
    if (is_contended &&
        seconds > (m->cpu->is_contended ? sampling->settle_seconds : sampling->contention_seconds))
        return 0;
    if (pass->attempt_count >= required && seconds >= m->input->options.quiet_wait_seconds) {
        pass->has_stopped_waiting = true;
        return 0;
    }
    if (count < required)
        return MIN(MAX(required - count, 4), free_count);
    if (is_fixed || check_stability(pass))
        return 0;
    bool is_overdue = seconds > sampling->settle_seconds && count >= 2 * sampling->min_samples;
    if (is_overdue && (seconds > sampling->extended_seconds || !is_nearly_settled(pass)))
        return 0;
    return MIN(is_overdue ? count / 2 : count, free_count);
}

bool pass_sample(struct pass *pass)
{
    if (!run_warm_up(pass))
        return false;
    uint64_t start = clock_read(), budget_ticks = get_time_budget(pass);
    for (size_t requested; (requested = get_next_batch_size(pass, clock_read() - start)) > 0;) {
        if (pass->attempt_count > 0 && clock_read() - start + pass->round_ticks > budget_ticks)
            break;
        if (!poll_cancel(pass->m, &start) || !sample_batch(pass, requested))
            return false;
    }
    return true;
}
