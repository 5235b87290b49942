#include "bench/cache/prediction.h"

#include "bench/stats/random.h"

/*
 * Each sequence has its own rate of new blocks and its own reuse distance, since policies differ
 * under different pressures.
 */
struct access_sequence
prediction_generate_sequence(uint64_t *seed, unsigned way_count, size_t max_block_count,
                             struct block_access accesses[GENERATED_MAX_ACCESSES])
{
    struct access_sequence sequence = {accesses, .count = 5 * way_count + 16};
    uint32_t new_percent = 20 + random_get_below(seed, 35);
    uint32_t window = way_count + random_get_below(seed, way_count + 1);
    uint32_t prefix_count = random_get_below(seed, way_count + 1), block_count = 0;
    for (size_t i = 0; i < sequence.count; i++) {
        bool is_new = i <= prefix_count || random_get_below(seed, 100) < new_percent;
        if (is_new && block_count < max_block_count) {
            accesses[i] = (struct block_access){ACCESS_LOAD, .block = (uint8_t)block_count++};
        } else {
            uint32_t block = block_count - 1 - random_get_below(seed, MIN(block_count, window));
            accesses[i] = (struct block_access){ACCESS_MEASURE, .block = (uint8_t)block};
        }
    }
    sequence.block_count = block_count;
    return sequence;
}

struct hit_mask prediction_simulate(const struct policy *policy, unsigned way_count,
                                    const struct access_sequence *sequence, uint64_t seed)
{
    struct hit_mask mask = {};
    struct set_model set;
    set_model_init(&set, policy, way_count, seed);
    for (size_t i = 0; i < sequence->count; i++)
        mask.words[i / 64] |= (uint64_t)set_model_access(&set, sequence->accesses[i].block)
                              << i % 64;
    return mask;
}

struct hit_mask hit_mask_from_observation(const struct access_sequence *sequence,
                                          const struct observation *observation)
{
    struct hit_mask mask = {};
    for (size_t i = 0; i < sequence->count; i++)
        mask.words[i / 64] |= (uint64_t)observation_is_hit(observation, i) << i % 64;
    return mask;
}

unsigned hit_mask_get_distance(const struct hit_mask *a, const struct hit_mask *b)
{
    unsigned distance = 0;
    for (size_t i = 0; i < ARRAY_SIZE(a->words); i++)
        for (uint64_t bits = a->words[i] ^ b->words[i]; bits; bits &= bits - 1)
            distance++;
    return distance;
}
