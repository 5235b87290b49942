/* Finds a free range in a UEFI memory map. Calls no firmware. */
#pragma once

#include "boot/tables/numa.h"

struct free_range {
    uint64_t address;    /* 0 if nothing fits */
    uint64_t max_size;   /* the largest request that would fit with the same alignment */
    uint64_t total_size; /* bytes of free memory in the map */
};

struct range_request {
    uint64_t size, align, page_size;
    const struct numa_map *numa_map;
    struct numa_node node; /* if it is known, only that node's ranges in `numa_map` qualify */
};

/*
 * Finds the highest free range for `request` in `map`, which has `map_size` bytes and a descriptor
 * every `stride` bytes. Leaves enough memory for the heap and for the range's page tables.
 */
struct free_range memory_map_find_range(const void *map, size_t map_size, size_t stride,
                                        struct range_request request);
