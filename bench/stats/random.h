/* A seeded pseudo-random generator: SplitMix64. */
#pragma once

#include "lib/base.h"

/* Returns the next number of the generator whose state is `*seed`. */
static inline uint64_t random_next(uint64_t *seed)
{
    uint64_t mixed = *seed += UINT64_C(0x9e3779b97f4a7c15);
    mixed = (mixed ^ mixed >> 30) * UINT64_C(0xbf58476d1ce4e5b9);
    mixed = (mixed ^ mixed >> 27) * UINT64_C(0x94d049bb133111eb);
    return mixed ^ mixed >> 31;
}

/* Returns a number from 0 to `bound` - 1, and advances `*seed`. */
static inline uint32_t random_get_below(uint64_t *seed, uint32_t bound)
{
    return (uint32_t)((random_next(seed) >> 32) * bound >> 32);
}
