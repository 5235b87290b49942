/* Generates random access sequences, and predicts their outcomes under a policy. */
#pragma once

#include "bench/cache/replacement.h"
#include "bench/cache/trial.h"

#define GENERATED_MAX_ACCESSES 256

/* A bit for each access of a generated sequence, which is set if it is measured and hits. */
struct hit_mask {
    uint64_t words[GENERATED_MAX_ACCESSES / 64];
};

/*
 * Returns a random sequence for a set of `way_count` ways, with at most `max_block_count` blocks,
 * in which every repeated access is measured. It is stored in `accesses`.
 */
struct access_sequence
prediction_generate_sequence(uint64_t *seed, unsigned way_count, size_t max_block_count,
                             struct block_access accesses[GENERATED_MAX_ACCESSES]);

/* Returns the hits of the generated `sequence` in an empty set. Only POLICY_RANDOM uses `seed`. */
struct hit_mask prediction_simulate(const struct policy *policy, unsigned way_count,
                                    const struct access_sequence *sequence, uint64_t seed);

/* Returns the accesses of the generated `sequence` that hit in most trials of `observation`. */
struct hit_mask hit_mask_from_observation(const struct access_sequence *sequence,
                                          const struct observation *observation);

/* Returns the number of accesses at which `a` and `b` differ. */
unsigned hit_mask_get_distance(const struct hit_mask *a, const struct hit_mask *b);

static inline bool hit_mask_has_access(const struct hit_mask *mask, size_t index)
{
    return mask->words[index / 64] >> index % 64 & 1;
}
