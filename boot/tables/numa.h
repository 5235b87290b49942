/* The NUMA node of each thread and memory range, from SRAT or a device tree. Calls no firmware. */
#pragma once

#include "arch/numa_node.h"
#include "lib/bytes.h"

#define NUMA_MAX_RANGES 512
#define NUMA_MAX_THREADS 4096

/* All zeros if the firmware describes no nodes. */
struct numa_map {
    /* Disjoint, by rising address. Adjacent ranges of one node are merged. */
    struct numa_range {
        uint64_t start, end;
        uint32_t node;
    } ranges[NUMA_MAX_RANGES];
    struct numa_thread {
        uint64_t firmware_id; /* as machine_get_firmware_id() returns it */
        uint32_t node;
    } threads[NUMA_MAX_THREADS];
    size_t range_count, thread_count;
    size_t node_count;    /* nodes that have memory or a thread */
    bool is_inconsistent; /* ranges of two nodes overlap, so the description was discarded */
};

/* Fills `map` from the ACPI table `srat`, or from the device `tree` if `srat` is empty. */
void numa_read(struct numa_map *map, struct bytes srat, struct bytes tree);

/* Returns the node of the thread `firmware_id`, which is unknown if `map` does not list it. */
struct numa_node numa_get_thread_node(const struct numa_map *map, uint64_t firmware_id);

/*
 * Returns the node of the `size` bytes at `address`, which is unknown unless one node has them all.
 */
struct numa_node numa_get_memory_node(const struct numa_map *map, uint64_t address, uint64_t size);

/* Returns true if `map` has a memory range on `node`. */
bool numa_has_memory(const struct numa_map *map, uint64_t node);
