#include "boot/tables/memory_map.h"

/* Offsets in an EFI_MEMORY_DESCRIPTOR. */
enum { MD_TYPE = 0, MD_START = 8, MD_PAGES = 24, MD_ATTRIBUTE = 32 };
#define CONVENTIONAL_MEMORY 7
/* EFI_MEMORY_SP: specific-purpose memory, such as HBM or CXL, which is not ordinary RAM. */
#define MEMORY_SP BIT(18)
/* Below this address, the memory types are fragmented. */
#define MIN_ADDRESS MiB
#define HEAP_RESERVE (16 * MiB)
#define TABLE_ENTRY_SIZE 8

struct range {
    uint64_t start, end;
};

/* Returns an empty range unless `descriptor` describes free memory. */
static struct range get_free_range(struct bytes descriptor)
{
    uint64_t start = bytes_read_le(descriptor, MD_START, 8);
    uint64_t end = start + bytes_read_le(descriptor, MD_PAGES, 8) * 4 * KiB;
    if (bytes_read_le(descriptor, MD_TYPE, 4) != CONVENTIONAL_MEMORY ||
        bytes_read_le(descriptor, MD_ATTRIBUTE, 8) & MEMORY_SP || end <= MAX(start, MIN_ADDRESS))
        return (struct range){};
    return (struct range){MAX(start, MIN_ADDRESS), end};
}

static void try_range(struct free_range *result, struct range range, struct range_request request)
{
    uint64_t first = ALIGN_UP(range.start, request.align);
    uint64_t usable = range.end - MIN(first, range.end);
    result->max_size = MAX(result->max_size, usable);
    if (usable >= request.size)
        result->address =
            MAX(result->address, (range.end - request.size) / request.align * request.align);
}

struct free_range memory_map_find_range(const void *map, size_t map_size, size_t stride,
                                        struct range_request request)
{
    struct free_range result = {};
    for (size_t at = 0; stride && at + stride <= map_size; at += stride) {
        struct range range = get_free_range(bytes_slice((struct bytes){map, map_size}, at, stride));
        result.total_size += range.end - range.start;
        if (!request.node.is_known)
            try_range(&result, range, request);
        /* One descriptor may span several nodes. */
        for (size_t i = 0; request.node.is_known && i < request.numa_map->range_count; i++) {
            const struct numa_range *local = &request.numa_map->ranges[i];
            struct range common = {MAX(range.start, local->start), MIN(range.end, local->end)};
            if (local->node == request.node.id)
                try_range(&result, common, request);
        }
    }
    uint64_t reserved = HEAP_RESERVE + result.total_size / request.page_size * TABLE_ENTRY_SIZE;
    result.max_size = MIN(result.max_size, result.total_size - MIN(reserved, result.total_size));
    if (request.size > result.max_size)
        result.address = 0;
    return result;
}
