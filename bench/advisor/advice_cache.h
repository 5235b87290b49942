/*
 * Keeps the last advice, with the inputs that its rules read. The results of a run without counters
 * all lack the same inputs, so the rules need to be evaluated only for the first.
 */
#pragma once

#include "bench/record/quantity.h"

/* A zeroed cache is empty. It is valid for one set of rules. */
struct advice_cache {
    struct arena arena;
    struct cached_input {
        size_t index; /* in the rules' `inputs` */
        struct quantity value;
    } *inputs;
    size_t input_count;
    size_t miss_count;  /* since the last hit */
    const char *fields; /* of the record, after those that name the result; null if it is empty */
};

/* Returns the cached fields if `inputs` equal those that led to them, and otherwise null. */
const char *advice_cache_find(struct advice_cache *cache, const struct quantity *inputs);

/*
 * Replaces the content of `cache` with `fields`, and those of `count` `inputs` that `was_read`.
 * While every lookup misses, as with real counts, it does so exponentially less often.
 */
void advice_cache_store(struct advice_cache *cache, const struct quantity *inputs,
                        const bool *was_read, size_t count, const char *fields);
