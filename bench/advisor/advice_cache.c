#include "bench/advisor/advice_cache.h"

#include "lib/libc.h"

static bool is_equal(const struct quantity *a, const struct quantity *b)
{
    if (a->reason || b->reason)
        return a->reason && b->reason && strcmp(a->reason, b->reason) == 0;
    return a->value == b->value && a->uncertainty == b->uncertainty && a->is_noisy == b->is_noisy;
}

const char *advice_cache_find(struct advice_cache *cache, const struct quantity *inputs)
{
    for (size_t i = 0; i < cache->input_count; i++)
        if (!is_equal(&cache->inputs[i].value, &inputs[cache->inputs[i].index]))
            return nullptr;
    cache->miss_count = 0;
    return cache->fields;
}

void advice_cache_store(struct advice_cache *cache, const struct quantity *inputs,
                        const bool *was_read, size_t count, const char *fields)
{
    size_t miss_count = ++cache->miss_count;
    if (miss_count & (miss_count - 1))
        return;
    arena_free(&cache->arena);
    *cache = (struct advice_cache){.miss_count = miss_count};
    cache->fields = arena_copy(&cache->arena, fields, strlen(fields));
    cache->inputs = arena_alloc(&cache->arena, count * sizeof(*cache->inputs));
    for (size_t i = 0; i < count; i++) {
        if (!was_read[i])
            continue;
        struct quantity value = inputs[i];
        if (value.reason)
            value.reason = arena_copy(&cache->arena, value.reason, strlen(value.reason));
        cache->inputs[cache->input_count++] = (struct cached_input){i, value};
    }
}
