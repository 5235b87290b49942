/*
 * SWAR byte search: tests the eight bytes (lanes) of a little-endian word at once. A test returns a
 * mask that is 0 if no lane matches, and masks combine with |. Only the lowest bit set in a mask is
 * reliable, because a carry can mark the lanes above it.
 */
#pragma once

#include "lib/base.h"

#define LANES 8
#define EACH_LANE(byte) (UINT64_C(0x0101010101010101) * (uint8_t)(byte))

/* Loads a word from `bytes`, which need not be aligned. */
static inline uint64_t lanes_load(const void *bytes)
{
    uint64_t word;
    __builtin_memcpy(&word, bytes, sizeof(word));
    return word;
}

/* Returns the mask of the lanes of `word` that are less than `limit`, which is at most 128. */
static inline uint64_t lanes_below(uint64_t word, char limit)
{
    return (word - EACH_LANE(limit)) & ~word & EACH_LANE(0x80);
}

/* Returns the mask of the lanes of `word` that are greater than `limit`, which is at most 127. */
static inline uint64_t lanes_above(uint64_t word, char limit)
{
    return ((word + EACH_LANE(0x7f - limit)) | word) & EACH_LANE(0x80);
}

/* Returns the mask of the lanes of `word` that equal `byte`. */
static inline uint64_t lanes_equal(uint64_t word, char byte)
{
    return lanes_below(word ^ EACH_LANE(byte), 1);
}

/* Returns the index of the first lane in the nonzero mask `matches`. */
static inline size_t lanes_first(uint64_t matches)
{
    return (size_t)__builtin_ctzll(matches) / 8;
}
