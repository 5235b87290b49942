/* Arena allocator. Running out of memory calls die(), so no function here returns null. */
#pragma once

#include "lib/base.h"

/* A set of allocations that are freed together. Zero-initialize it. */
struct arena {
    struct arena_block *blocks;
};

/* Like realloc(), but calls die() on failure. A `size` of 0 allocates one byte. */
void *xrealloc(void *memory, size_t size);

/* Returns `size` zeroed bytes from `arena`, aligned to 16 bytes. */
void *arena_alloc(struct arena *arena, size_t size);

/* Returns a copy of the `size` bytes at `bytes`, followed by a NUL. */
char *arena_copy(struct arena *arena, const void *bytes, size_t size);

/* Returns the formatted string, allocated from `arena`. */
char *arena_printf(struct arena *arena, const char *format, ...) PRINTF(2);

/* Frees every allocation of `arena`, which is then empty and can be reused. */
void arena_free(struct arena *arena);

/*
 * For ARENA_PUSH(): returns `array`, which has `count` items of `item_size` bytes, or a copy of it,
 * with capacity for one more item.
 */
void *arena_grow(struct arena *arena, void *array, size_t count, size_t item_size);

/*
 * Appends an item to `array` and increments `count`. Only this macro may have allocated `array`,
 * and it may reallocate it.
 */
#define ARENA_PUSH(arena, array, count, ...)                                                       \
    do {                                                                                           \
        (array) = arena_grow(arena, array, count, sizeof(typeof(*(array))));                       \
        (array)[count] = (__VA_ARGS__);                                                            \
        (count)++;                                                                                 \
    } while (0)
