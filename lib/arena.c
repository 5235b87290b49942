#include "lib/arena.h"

#include "lib/libc.h"

#define BLOCK_SIZE (4 * KiB)

struct arena_block {
    struct arena_block *next;
    size_t size, used;
    alignas(16) uint8_t bytes[];
};

void *xrealloc(void *memory, size_t size)
{
    void *resized = realloc(memory, MAX(size, 1));
    if (!resized)
        die("out of memory");
    return resized;
}

void *arena_alloc(struct arena *arena, size_t size)
{
    size = ALIGN_UP(size, 16);
    struct arena_block *block = arena->blocks;
    if (!block || block->size - block->used < size) {
        size_t capacity = MAX(size, BLOCK_SIZE);
        block = xrealloc(nullptr, sizeof(*block) + capacity);
        *block = (struct arena_block){.next = arena->blocks, .size = capacity};
        arena->blocks = block;
    }
    block->used += size;
    return memset(block->bytes + block->used - size, 0, size);
}

char *arena_copy(struct arena *arena, const void *bytes, size_t size)
{
    char *copy = arena_alloc(arena, size + 1);
    return size > 0 ? memcpy(copy, bytes, size) : copy;
}

char *arena_printf(struct arena *arena, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    size_t size = (size_t)vsnprintf(nullptr, 0, format, arguments) + 1;
    va_end(arguments);
    char *string = arena_alloc(arena, size);
    va_start(arguments, format);
    vsnprintf(string, size, format, arguments);
    va_end(arguments);
    return string;
}

void arena_free(struct arena *arena)
{
    while (arena->blocks) {
        struct arena_block *next = arena->blocks->next;
        free(arena->blocks);
        arena->blocks = next;
    }
}

/* An array's capacity is its count rounded up to a power of two, so it needs no field. */
void *arena_grow(struct arena *arena, void *array, size_t count, size_t item_size)
{
    if (count & (count - 1))
        return array;
    void *grown = arena_alloc(arena, MAX(2 * count, 1) * item_size);
    return count > 0 ? memcpy(grown, array, count * item_size) : grown;
}
