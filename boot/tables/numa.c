#include "boot/tables/numa.h"

#include "arch/bare/tables.h"
#include "lib/fdt.h"
#include "lib/libc.h"

enum { SRAT_REVISION = 8, SRAT_ENTRIES = 48 };
enum { SRAT_APIC, SRAT_MEMORY, SRAT_X2APIC, SRAT_GICC };
enum { APIC_DOMAIN_LOW = 2, APIC_ID = 3, APIC_FLAGS = 4, APIC_DOMAIN_HIGH = 9 };
enum { MEMORY_DOMAIN = 2, MEMORY_BASE = 8, MEMORY_LENGTH = 16, MEMORY_FLAGS = 28 };
enum { X2APIC_DOMAIN = 4, X2APIC_ID = 8, X2APIC_FLAGS = 12 };
enum { GICC_DOMAIN = 2, GICC_UID = 6, GICC_FLAGS = 10 };
#define SRAT_ENABLED BIT(0)

#define NO_NODE UINT64_MAX

static void add_thread(struct numa_map *map, uint64_t firmware_id, uint64_t node)
{
    if (map->thread_count < NUMA_MAX_THREADS)
        map->threads[map->thread_count++] = (struct numa_thread){firmware_id, (uint32_t)node};
}

static void add_range(struct numa_map *map, uint64_t start, uint64_t size, uint64_t node)
{
    if (start + size > start && map->range_count < NUMA_MAX_RANGES)
        map->ranges[map->range_count++] = (struct numa_range){start, start + size, (uint32_t)node};
}

static bool is_enabled(struct bytes entry, size_t flags_offset)
{
    return bytes_read_le(entry, flags_offset, 4) & SRAT_ENABLED;
}

/* In revision 1 a domain has 8 bits, and the bytes after them are reserved. */
static void read_srat_entry(struct numa_map *map, struct bytes entry, uint64_t revision)
{
    uint64_t type = bytes_read_le(entry, 0, 1), mask = revision < 2 ? UINT8_MAX : UINT32_MAX;
    if (type == SRAT_APIC && is_enabled(entry, APIC_FLAGS)) {
        uint64_t domain = bytes_read_le(entry, APIC_DOMAIN_HIGH, 3) << 8 |
                          bytes_read_le(entry, APIC_DOMAIN_LOW, 1);
        add_thread(map, bytes_read_le(entry, APIC_ID, 1), domain & mask);
    }
    if (type == SRAT_X2APIC && is_enabled(entry, X2APIC_FLAGS))
        add_thread(map, bytes_read_le(entry, X2APIC_ID, 4), bytes_read_le(entry, X2APIC_DOMAIN, 4));
    if (type == SRAT_GICC && is_enabled(entry, GICC_FLAGS))
        add_thread(map, bytes_read_le(entry, GICC_UID, 4), bytes_read_le(entry, GICC_DOMAIN, 4));
    if (type == SRAT_MEMORY && is_enabled(entry, MEMORY_FLAGS))
        add_range(map, bytes_read_le(entry, MEMORY_BASE, 8), bytes_read_le(entry, MEMORY_LENGTH, 8),
                  bytes_read_le(entry, MEMORY_DOMAIN, 4) & mask);
}

static void read_tree(struct numa_map *map, struct bytes tree)
{
    for (struct fdt_node node = fdt_get_root(tree); fdt_next(&node);) {
        uint64_t id = fdt_get_number(&node, "numa-node-id", NO_NODE);
        if (id == NO_NODE)
            continue;
        const char *type = fdt_get_string(&node, "device_type", 0);
        if (strcmp(type, "cpu") == 0)
            add_thread(map, fdt_get_number(&node, "reg", 0), id);
        if (strcmp(type, "memory") != 0 || !fdt_is_enabled(&node))
            continue;
        struct fdt_range range;
        for (size_t i = 0; i < NUMA_MAX_RANGES && (range = fdt_get_reg(&node, i)).size; i++)
            add_range(map, range.address, range.size, id);
    }
}

static int compare_ranges(const void *a, const void *b)
{
    const struct numa_range *first = a, *second = b;
    return (first->start > second->start) - (first->start < second->start);
}

/* Returns false if ranges of different nodes overlap. */
static bool merge_ranges(struct numa_map *map)
{
    qsort(map->ranges, map->range_count, sizeof(map->ranges[0]), compare_ranges);
    size_t merged_count = MIN(map->range_count, 1);
    for (size_t i = 1; i < map->range_count; i++) {
        struct numa_range *last = &map->ranges[merged_count - 1], next = map->ranges[i];
        if (next.node == last->node && next.start <= last->end)
            last->end = MAX(last->end, next.end);
        else if (next.start < last->end)
            return false;
        else
            map->ranges[merged_count++] = next;
    }
    map->range_count = merged_count;
    return true;
}

/* `index` counts the ranges, and then the threads. */
static uint32_t get_entry_node(const struct numa_map *map, size_t index)
{
    return index < map->range_count ? map->ranges[index].node
                                    : map->threads[index - map->range_count].node;
}

static size_t count_nodes(const struct numa_map *map)
{
    size_t node_count = 0;
    for (size_t i = 0; i < map->range_count + map->thread_count; i++) {
        size_t first = 0;
        while (get_entry_node(map, first) != get_entry_node(map, i))
            first++;
        node_count += first == i;
    }
    return node_count;
}

void numa_read(struct numa_map *map, struct bytes srat, struct bytes tree)
{
    map->range_count = map->thread_count = 0;
    struct bytes entry;
    for (size_t offset = SRAT_ENTRIES; acpi_next_entry(srat, &offset, &entry);)
        read_srat_entry(map, entry, bytes_read_le(srat, SRAT_REVISION, 1));
    if (srat.size == 0)
        read_tree(map, tree);
    map->is_inconsistent = !merge_ranges(map);
    if (map->is_inconsistent)
        map->range_count = map->thread_count = 0;
    map->node_count = count_nodes(map);
}

struct numa_node numa_get_thread_node(const struct numa_map *map, uint64_t firmware_id)
{
    for (size_t i = 0; i < map->thread_count; i++)
        if (map->threads[i].firmware_id == firmware_id)
            return (struct numa_node){true, map->threads[i].node};
    return (struct numa_node){};
}

struct numa_node numa_get_memory_node(const struct numa_map *map, uint64_t address, uint64_t size)
{
    for (size_t i = 0; i < map->range_count; i++) {
        const struct numa_range *range = &map->ranges[i];
        if (address >= range->start && address < range->end && size <= range->end - address)
            return (struct numa_node){true, range->node};
    }
    return (struct numa_node){};
}

bool numa_has_memory(const struct numa_map *map, uint64_t node)
{
    for (size_t i = 0; i < map->range_count; i++)
        if (map->ranges[i].node == node)
            return true;
    return false;
}
