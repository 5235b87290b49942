#include "bench/cache/random_fit.h"

#include "bench/cache/prediction.h"
#include "bench/stats/random.h"

#define SEQUENCE_COUNT 60
#define TRIAL_COUNT 64
#define SIMULATION_COUNT 128
#define MAX_DEVIATIONS 5
#define MAX_POOLED_DISTANCE 8

static const struct policy random_policy = {.family = POLICY_RANDOM};

/* The hit rates of one or more accesses, summed. */
struct rate_sum {
    double observed, expected, variance;
    double bias; /* the most that misread misses can add, since only misread hits are measured */
};

static bool is_within_tolerance(const struct rate_sum *sum)
{
    double excess = __builtin_fabs(sum->observed - sum->expected) - sum->bias;
    return excess <= 0 || excess * excess <= MAX_DEVIATIONS * MAX_DEVIATIONS * sum->variance;
}

static void simulate_hit_rates(struct cache_probe *probe, const struct access_sequence *sequence,
                               double *rates)
{
    for (int run = 0; run < SIMULATION_COUNT; run++) {
        struct hit_mask mask = prediction_simulate(&random_policy, probe->way_count, sequence,
                                                   random_next(&probe->seed));
        for (size_t i = 0; i < sequence->count; i++)
            rates[i] += hit_mask_has_access(&mask, i) ? 1.0 / SIMULATION_COUNT : 0;
    }
}

/* Returns the accesses since the last one to the block of access `index`, up to the maximum. */
static size_t get_reuse_distance(const struct access_sequence *sequence, size_t index)
{
    size_t distance = 1;
    while (distance < MAX_POOLED_DISTANCE &&
           sequence->accesses[index - distance].block != sequence->accesses[index].block)
        distance++;
    return distance;
}

/*
 * Returns whether each access of `sequence` has its expected rate. Also adds the accesses to
 * `pools` by reuse distance, which exposes a policy that only spares the most recently used lines.
 */
static bool compare_rates(struct cache_probe *probe, const struct access_sequence *sequence,
                          const struct observation *observation, struct rate_sum *pools)
{
    double rates[GENERATED_MAX_ACCESSES] = {}, error_rate = probe_get_error_rate(probe);
    double sample_factor = 1.0 / observation->trial_count + 1.0 / SIMULATION_COUNT;
    bool is_predicted = true;
    simulate_hit_rates(probe, sequence, rates);
    for (size_t i = 0; i < sequence->count; i++) {
        if (sequence->accesses[i].kind != ACCESS_MEASURE)
            continue;
        double rate = rates[i] * (1 - error_rate) + (1 - rates[i]) * error_rate;
        struct rate_sum sum = {(double)observation->hit_counts[i] / observation->trial_count, rate,
                               rate * (1 - rate) * sample_factor,
                               (1 - rates[i]) * error_rate + 0.002};
        struct rate_sum *pool = &pools[get_reuse_distance(sequence, i)];
        *pool = (struct rate_sum){pool->observed + sum.observed, pool->expected + sum.expected,
                                  pool->variance + sum.variance, pool->bias + sum.bias};
        /* Near a rate of 0 or 1, the binomial distribution has a longer tail than the normal. */
        sum.bias += 3.0 / TRIAL_COUNT;
        is_predicted &= is_within_tolerance(&sum);
    }
    return is_predicted;
}

enum policy_verdict random_fit_check(struct cache_probe *probe, struct set_group group,
                                     struct policy_result *result)
{
    struct rate_sum pools[MAX_POOLED_DISTANCE + 1] = {};
    size_t count = 0, predicted_count = 0;
    while (count < SEQUENCE_COUNT) {
        struct block_access accesses[GENERATED_MAX_ACCESSES];
        struct observation observation;
        struct access_sequence sequence = prediction_generate_sequence(
            &probe->seed, probe->way_count, group.sets->colour->lines.count, accesses);
        if (probe_is_stopped(probe))
            return POLICY_UNDECIDED;
        if (trial_observe(probe, group, &sequence, TRIAL_COUNT, &observation) ==
            OBSERVATION_DISTURBED)
            continue;
        predicted_count += compare_rates(probe, &sequence, &observation, pools);
        if ((double)(++count - predicted_count) > (1 - MIN_PREDICTED_RATIO) * SEQUENCE_COUNT)
            return POLICY_NONE;
    }
    for (size_t i = 0; i < ARRAY_SIZE(pools); i++)
        if (!is_within_tolerance(&pools[i]))
            return POLICY_NONE;
    *result = (struct policy_result){.fresh_count = count, .predicted_count = predicted_count};
    ARENA_PUSH(probe->arena, result->policies, result->policy_count, random_policy);
    return POLICY_IDENTIFIED;
}
