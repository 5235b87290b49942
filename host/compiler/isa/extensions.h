/*
 * Finds the CPU features that instructions need, so that a target, which has no decoder, can
 * explain an invalid opcode. Features have the names of /proc/cpuinfo, and are joined by '+'.
 */
#pragma once

#include "bench/kernel/kernel.h"

/*
 * Each returns the size of the instruction at the start of the `size` `bytes`, and sets
 * `*features` to those that it needs. That is null if every CPU executes the instruction, and ""
 * if it may be invalid for another reason.
 */
size_t x86_find_features(const uint8_t *bytes, size_t size, const char **features);
size_t a64_find_features(const uint8_t *bytes, size_t size, const char **features);

struct isa;
/* Sets the `feature_map` of `fragment`, which is code for `isa`, allocating from `arena`. */
void isa_map_features(struct arena *arena, const struct isa *isa, struct fragment *fragment);

/* Appends the entries of that feature map to `map`, with `base` added to each offset. */
void isa_append_features(const struct isa *isa, const struct fragment *fragment, size_t base,
                         struct text *map);
