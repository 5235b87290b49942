/*
 * Without a cycle counter: derives the length of a cycle from reference chains of adds and
 * multiplies, and detects a busy SMT sibling from those and from the issue width of NOPs.
 */
#include "bench/measure/pass.h"

/*
 * How far the ratio of the two chains may be from an integer, and the NOPs from their best round.
 */
#define CHAIN_TOLERANCE 0.005
#define WIDTH_TOLERANCE 0.02
#define MAX_COOLDOWN_ROUNDS 4
/*
 * The same for a pass that reuses the calibration. A busy sibling costs the adds 2%, and the NOPs
 * 15%.
 */
#define FAST_CHAIN_TOLERANCE 0.008
#define FAST_WIDTH_TOLERANCE 0.07
/* Shortens the reference chains of such a pass, which would otherwise dominate its time. */
#define FAST_ITERATION_DIVISOR 2
/* The factor by which one round moves the running median of the NOPs' cycles. */
#define MEDIAN_STEP 1.0005
/*
 * The fraction of emit_get_min_nop_rate() that the NOPs must reach, with their loop and readings.
 */
#define MIN_RATE_FRACTION 0.9
/* How much slower than in the CPU's best pass so far the NOPs of a pass may be. */
#define BASELINE_TOLERANCE 0.05

double pass_get_reference_cost(const struct pass *pass, size_t pair_index, size_t round,
                               size_t probe)
{
    const struct block_pair *pair = &pass->pairs[pair_index];
    double shorter = (double)harness_get_count(&pass->harness, round, pair->first_block, probe);
    double longer = (double)harness_get_count(&pass->harness, round, pair->first_block + 1, probe);
    return (longer - shorter) / pass_get_pair_copies(pair);
}

static bool reuses_calibration(const struct pass *pass)
{
    return pass->m->input->sampling->reuses_calibration && pass->m->cpu->calibration.nop_cycles > 0;
}

static void discard_samples(struct pass *pass)
{
    pass->disturbed_by_kind[DISTURBANCE_CONTENTION] += pass->clean.count;
    pass->clean.first = pass->clean.count = 0;
}

/*
 * Counts `ratio` as a vote for a multiply's latency, and returns the leading latency. A busy
 * sibling lowers the ratio, so votes round up more readily than down.
 */
static unsigned vote_on_latency(struct pass *pass, double ratio)
{
    unsigned vote = (unsigned)MAX(ratio + 0.75, 1);
    if (++pass->latency_votes[vote] > pass->latency_votes[pass->multiply_latency]) {
        pass->multiply_latency = vote;
        /* The samples so far were derived from another latency. */
        discard_samples(pass);
        pass->disturbed.count = 0;
        pass->best_nop_cycles = 0;
        pass->chains_agreed = false;
    }
    return pass->multiply_latency;
}

/*
 * A busy sibling slows a chain of adds more than a chain of multiplies. So the multiplies give the
 * clock rate. Returns whether their ratio to the adds is an integer, as it is on an idle core.
 */
static bool update_cycle_time(struct pass *pass, size_t round)
{
    double add = pass_get_reference_cost(pass, PAIR_ADD, round, pass->clock_probe);
    double multiply = pass_get_reference_cost(pass, PAIR_MULTIPLY, round, pass->clock_probe);
    if (add <= 0 || multiply <= 0 || multiply >= (MAX_MULTIPLY_LATENCY - 1) * add)
        return false;
    double ratio = multiply / add;
    double latency = vote_on_latency(pass, ratio);
    bool agree = __builtin_fabs(ratio / latency - 1) <=
                 (reuses_calibration(pass) ? FAST_CHAIN_TOLERANCE : CHAIN_TOLERANCE);
    bool is_survey = pass->m->kernel->is_survey;
    /* A survey keeps disturbed samples, so it retains the last rate from undisturbed chains. */
    if (is_survey && agree && !pass->chains_agreed)
        discard_samples(pass);
    if (agree || !is_survey || !pass->chains_agreed)
        pass->cycles_per_tick = latency / multiply;
    pass->chains_agreed |= agree;
    return agree;
}

/*
 * Compares `cycles` with a running median, and updates that. The best of a million rounds would be
 * an outlier that no other round could match.
 */
static bool check_median_width(struct calibration *calibration, double cycles)
{
    double median = calibration->median_nop_cycles;
    if (cycles > median * (1 + FAST_WIDTH_TOLERANCE))
        return false;
    median *= cycles < median ? 1 / MEDIAN_STEP : MEDIAN_STEP;
    /* Without this limit, the median would follow a sibling whose load grows slowly. */
    calibration->median_nop_cycles = MIN(median, calibration->nop_cycles * (1 + WIDTH_TOLERANCE));
    return true;
}

bool pass_is_below_baseline(const struct cpu_context *cpu, double nop_cycles)
{
    double baseline = cpu->calibration.nop_cycles;
    return baseline > 0 && nop_cycles > baseline * (1 + BASELINE_TOLERANCE);
}

/*
 * Returns whether the NOPs ran at full width in `round`: any work on the sibling slows them. A
 * constantly busy sibling gives them a steady rate, so they are first compared with the CPU's
 * minimum width and with earlier passes. Then they are compared with the best round so far, and a
 * much better round invalidates the samples before it.
 */
static bool check_issue_width(struct pass *pass, size_t round)
{
    size_t longer = pass->pairs[PAIR_NOP].first_block + 1;
    double cycles = (double)pass_get_ticks(pass, round, longer) * pass->cycles_per_tick;
    struct cpu_context *cpu = pass->m->cpu;
    double iteration_cycles = cycles / (double)pass->pairs[PAIR_NOP].iteration_count;
    double nop_count = (double)pass->harness.blocks[longer].copies;
    if (nop_count < iteration_cycles * pass->min_nop_rate * MIN_RATE_FRACTION)
        return false;
    if (reuses_calibration(pass))
        return check_median_width(&cpu->calibration, iteration_cycles);
    if (!cpu->info.is_emulated && pass_is_below_baseline(cpu, iteration_cycles))
        return false;
    if (cycles * (1 + WIDTH_TOLERANCE) < pass->best_nop_cycles && !pass->m->kernel->is_survey)
        discard_samples(pass);
    if (pass->clean.count == 0 && (pass->best_nop_cycles == 0 || cycles < pass->best_nop_cycles))
        pass->best_nop_cycles = cycles;
    return cycles <= pass->best_nop_cycles * (1 + WIDTH_TOLERANCE);
}

/* Contention comes in bursts, and a round in the middle of one can look clean by chance. */
bool pass_check_uncontended(struct pass *pass, size_t round)
{
    if (!update_cycle_time(pass, round) || !check_issue_width(pass, round)) {
        pass->cooldown_round_count = MIN(pass->cooldown_round_count + 1, MAX_COOLDOWN_ROUNDS);
        return false;
    }
    if (pass->cooldown_round_count == 0)
        return true;
    pass->cooldown_round_count--;
    return false;
}

void pass_load_calibration(struct pass *pass)
{
    const struct calibration *saved = &pass->m->cpu->calibration;
    uint64_t divisor = reuses_calibration(pass) ? FAST_ITERATION_DIVISOR : 1;
    for (size_t i = 0; saved->multiply_latency && i < ARRAY_SIZE(saved->iteration_counts); i++) {
        struct block_pair *pair = &pass->pairs[PAIR_ADD + i];
        pair->iteration_count = (saved->iteration_counts[i] + divisor - 1) / divisor;
        pair->target_ticks = 0;
    }
    bool is_emulated = pass->m->cpu->info.is_emulated;
    pass->min_nop_rate = is_emulated ? 0 : emit_get_min_nop_rate(&pass->m->cpu->info);
    if (!reuses_calibration(pass)) {
        /* A kernel that evicts the NOPs from the caches would make the core look contended. */
        pass->harness.blocks[pass->pairs[PAIR_NOP].first_block + 1].runs_twice = !is_emulated;
        return;
    }
    pass->multiply_latency = saved->multiply_latency;
    pass->latency_votes[pass->multiply_latency] = (unsigned)default_sampling.min_samples;
}

void pass_save_calibration(const struct pass *pass)
{
    struct calibration *saved = &pass->m->cpu->calibration;
    if (!pass->pairs[PAIR_ADD].first_block || pass->is_all_noisy || !pass->chains_agreed ||
        reuses_calibration(pass))
        return;
    for (size_t i = 0; i < ARRAY_SIZE(saved->iteration_counts); i++)
        saved->iteration_counts[i] = pass->pairs[PAIR_ADD + i].iteration_count;
    saved->multiply_latency = pass->multiply_latency;
    double nop_cycles = pass->best_nop_cycles / (double)pass->pairs[PAIR_NOP].iteration_count;
    pass->m->result.nop_cycles = nop_cycles;
    /* A survey keeps disturbed rounds, so its best one is not confirmed by the others. */
    if (!pass->m->kernel->is_survey && (saved->nop_cycles == 0 || nop_cycles < saved->nop_cycles))
        saved->nop_cycles = saved->median_nop_cycles = nop_cycles;
}
