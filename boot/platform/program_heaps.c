#include "boot/platform/program_heaps.h"

#include "boot/platform/worker.h"
#include "lib/libc.h"

#define MIN_SIZE (8 * MiB)
#define ALIGNMENT (2 * MiB)

static struct heap_block {
    uint8_t *memory;
    uint64_t size, requested_size;
    struct numa_node node; /* that was requested */
    bool is_in_use;
} *blocks;
static size_t block_count;

/* Leaves memory for the other tasks' heaps, and for the snapshots and harnesses that follow. */
static bool allocate_block(struct heap_block *block, struct numa_node node)
{
    struct range_request request = {UINT64_MAX, ALIGNMENT, PAGE_SIZE, &firmware_numa_map, node};
    struct free_range range;
    services_allocate_highest(request, &range);
    uint64_t share = range.max_size / (tasks_get_count() + 1) / ALIGNMENT * ALIGNMENT;
    request.size = block->size = MIN(block->requested_size, MAX(share, MIN_SIZE));
    block->memory = services_allocate_highest(request, &range);
    return block->memory != nullptr;
}

static struct heap_block *add_block(const struct region *region)
{
    struct heap_block block = {.requested_size = region->size, .node = region->expected_node};
    if (!allocate_block(&block, block.node) && !allocate_block(&block, (struct numa_node){}))
        return nullptr;
    blocks = xrealloc(blocks, (block_count + 1) * sizeof(*blocks));
    blocks[block_count] = block;
    return &blocks[block_count++];
}

uint8_t *program_heaps_allocate(struct region *region)
{
    struct heap_block *block = nullptr;
    for (size_t i = 0; !block && i < block_count; i++)
        if (!blocks[i].is_in_use && blocks[i].requested_size == region->size &&
            blocks[i].node.id == region->expected_node.id)
            block = &blocks[i];
    if (!block)
        block = add_block(region);
    if (!block && program_heaps_trim())
        block = add_block(region);
    if (!block)
        return nullptr;
    block->is_in_use = true;
    region->size = block->size;
    return block->memory;
}

void program_heaps_release(void *memory)
{
    for (size_t i = 0; i < block_count; i++)
        blocks[i].is_in_use &= blocks[i].memory != memory;
}

bool program_heaps_trim(void)
{
    size_t old_count = block_count;
    for (size_t i = block_count; i-- > 0;) {
        if (blocks[i].is_in_use)
            continue;
        boot_services->FreePages((EFI_PHYSICAL_ADDRESS)blocks[i].memory,
                                 blocks[i].size / PAGE_SIZE);
        blocks[i] = blocks[--block_count];
    }
    if (block_count == 0) {
        free(blocks);
        blocks = nullptr;
    }
    return block_count < old_count;
}
