/*
 * realloc() and free(), on the firmware's pool. A worker must ask the boot thread to call the pool,
 * so it caches the small blocks that it frees.
 */
#include "boot/platform/worker.h"
#include "lib/libc.h"

/* Precedes each block: the pool aligns only to 8 bytes, and does not report a block's size. */
struct header {
    void *block;
    size_t size;
};

#define ALIGNMENT 16
#define OVERHEAD (sizeof(struct header) + ALIGNMENT)
#define MAX_WORKER_CACHED_SIZE BIT(CACHE_CLASSES - 1)

/*
 * Some firmware overwrites freed memory a byte at a time. So small blocks are rounded up to size
 * classes, four per power of two, and the boot thread caches some freed blocks for the next kernel.
 */
#define STEP_BITS 2
#define CACHED_SIZE_BITS 19
#define MAX_CACHED_BYTES (2 * MiB)

static void *free_lists[(CACHED_SIZE_BITS + 1) << STEP_BITS];
static size_t cached_bytes;

static struct header *get_header(void *memory)
{
    return (struct header *)memory - 1;
}

static void *pop_block(void **list)
{
    void *memory = *list;
    *list = *(void **)memory;
    return memory;
}

static void push_block(void **list, void *memory)
{
    *(void **)memory = *list;
    *list = memory;
}

/* Rounds `*size` up to its class and returns the class's free list, or null if it is too large. */
static void **get_free_list(size_t *size)
{
    if (*size > BIT(CACHED_SIZE_BITS))
        return nullptr;
    size_t last = MAX(*size, ALIGNMENT) - 1;
    size_t shift = (size_t)(63 - __builtin_clzll(last) - STEP_BITS), steps = last >> shift;
    *size = (steps + 1) << shift;
    return &free_lists[(shift << STEP_BITS) + steps];
}

static void allocate_from_pool(void *argument)
{
    struct header *header = argument;
    void **list = get_free_list(&header->size);
    if (list && *list) {
        *header = *get_header(pop_block(list));
        cached_bytes -= header->size;
    } else if (header->size > SIZE_MAX - OVERHEAD ||
               EFI_ERROR(boot_services->AllocatePool(EfiLoaderData, header->size + OVERHEAD,
                                                     &header->block))) {
        header->block = nullptr;
    }
}

static void return_to_pool(void *memory)
{
    size_t size = get_header(memory)->size;
    void **list = get_free_list(&size);
    if (!list || cached_bytes + size > MAX_CACHED_BYTES) {
        boot_services->FreePool(get_header(memory)->block);
        return;
    }
    push_block(list, memory);
    cached_bytes += size;
}

void heap_trim(void)
{
    for (size_t i = 0; i < ARRAY_SIZE(free_lists); i++)
        while (free_lists[i])
            boot_services->FreePool(get_header(pop_block(&free_lists[i]))->block);
    cached_bytes = 0;
}

static unsigned get_size_class(size_t size)
{
    return 64 - (unsigned)__builtin_clzll(MAX(size, ALIGNMENT) - 1);
}

static void *allocate_block(size_t size)
{
    struct worker *self = worker_get_self();
    if (self && size <= MAX_WORKER_CACHED_SIZE) {
        if (self->free_lists[get_size_class(size)])
            return pop_block(&self->free_lists[get_size_class(size)]);
        size = BIT(get_size_class(size));
    }
    struct header header = {.size = size};
    worker_call_boot_thread(allocate_from_pool, &header);
    if (!header.block)
        return nullptr;
    void *memory = (void *)ALIGN_UP((uintptr_t)header.block + sizeof(header), ALIGNMENT);
    *get_header(memory) = header;
    return memory;
}

void free(void *memory)
{
    if (!memory)
        return;
    struct worker *self = worker_get_self();
    size_t size = get_header(memory)->size;
    if (self && size <= MAX_WORKER_CACHED_SIZE && size == BIT(get_size_class(size))) {
        push_block(&self->free_lists[get_size_class(size)], memory);
    } else {
        worker_call_boot_thread(return_to_pool, memory);
    }
}

void *realloc(void *memory, size_t size)
{
    if (memory && size <= get_header(memory)->size)
        return memory;
    void *larger = allocate_block(size);
    if (memory && larger) {
        memcpy(larger, memory, get_header(memory)->size);
        free(memory);
    }
    return larger;
}

void heap_flush_cache(struct worker *worker)
{
    for (size_t i = 0; i < CACHE_CLASSES; i++)
        while (worker->free_lists[i])
            return_to_pool(pop_block(&worker->free_lists[i]));
}
