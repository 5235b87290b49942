/* The NUMA nodes of threads and memory, from SRAT and from a device tree. */
#include "boot/tables/numa.h"
#include "host/os/file.h"
#include "tests/unit/support/unit.h"

#define UNKNOWN UINT64_MAX

static struct numa_map map;
static uint8_t srat[4 * KiB];
static size_t srat_size;

static void start_srat(uint8_t revision)
{
    memset(srat, 0, sizeof(srat));
    srat[8] = revision;
    srat_size = 48;
}

static void write_field(uint8_t *entry, size_t offset, uint64_t value, size_t width)
{
    memcpy(entry + offset, &value, width);
}

static uint8_t *add_entry(uint8_t type, uint8_t size, size_t flags_offset)
{
    uint8_t *entry = srat + srat_size;
    srat_size += size;
    entry[0] = type;
    entry[1] = size;
    entry[flags_offset] = 1;
    return entry;
}

static uint8_t *add_memory(uint64_t node, uint64_t start, uint64_t size)
{
    uint8_t *entry = add_entry(1, 40, 28);
    write_field(entry, 2, node, 4);
    write_field(entry, 8, start, 8);
    write_field(entry, 16, size, 8);
    return entry;
}

static void read_srat(void)
{
    numa_read(&map, (struct bytes){srat, srat_size}, (struct bytes){});
}

static uint64_t get_id(struct numa_node node)
{
    return node.is_known ? node.id : UNKNOWN;
}

TEST(test_numa_read_parses_srat_entries_by_revision)
{
    start_srat(3);
    uint8_t *apic = add_entry(0, 16, 4), *x2apic = add_entry(2, 24, 12),
            *gicc = add_entry(3, 18, 10);
    apic[2] = 4, apic[3] = 7, apic[9] = 1;
    write_field(x2apic, 4, 5, 4);
    write_field(x2apic, 8, 300, 4);
    write_field(gicc, 2, 6, 4);
    write_field(gicc, 6, 9, 4);
    add_memory(0x104, 0, GiB);
    add_memory(8, GiB, GiB)[28] = 0;
    read_srat();
    assert_int_equal(get_id(numa_get_thread_node(&map, 7)), 0x104);
    assert_int_equal(get_id(numa_get_thread_node(&map, 300)), 5);
    assert_int_equal(get_id(numa_get_thread_node(&map, 9)), 6);
    assert_int_equal(get_id(numa_get_thread_node(&map, 0)), UNKNOWN);
    assert_int_equal(map.node_count, 3);
    assert_true(numa_has_memory(&map, 0x104) && !numa_has_memory(&map, 5) &&
                !numa_has_memory(&map, 8));

    srat[8] = 1;
    read_srat();
    assert_int_equal(get_id(numa_get_thread_node(&map, 7)), 4);
    assert_int_equal(get_id(numa_get_memory_node(&map, 0, GiB)), 4);
}

TEST(test_numa_get_memory_node_requires_single_node)
{
    enum { RANGE_COUNT = 16, COPRIME_STEP = 7 };
    for (uint64_t seed = 1, round = 0; round < 200; round++) {
        uint64_t nodes[RANGE_COUNT];
        start_srat(3);
        for (size_t i = 0; i < RANGE_COUNT; i++) {
            size_t index = (round + i * COPRIME_STEP) % RANGE_COUNT;
            nodes[index] = random_next(&seed) % 3 - 1;
            if (nodes[index] != UNKNOWN)
                add_memory(nodes[index], index * GiB, GiB);
        }
        read_srat();
        for (size_t i = 0; i + 1 < RANGE_COUNT; i++) {
            assert_int_equal(get_id(numa_get_memory_node(&map, i * GiB, GiB)), nodes[i]);
            assert_int_equal(get_id(numa_get_memory_node(&map, i * GiB, GiB + 1)),
                             nodes[i] == nodes[i + 1] ? nodes[i] : UNKNOWN);
        }
    }
}

TEST(test_numa_read_discards_overlapping_nodes)
{
    start_srat(3);
    add_memory(0, 0, 2 * GiB);
    add_memory(1, GiB, 2 * GiB);
    read_srat();
    assert_true(map.is_inconsistent);
    assert_int_equal(get_id(numa_get_memory_node(&map, 0, 1)), UNKNOWN);
}

TEST(test_numa_read_parses_device_tree)
{
    struct text file = {};
    assert_true(file_read("build/trees/board-numa.dtb", MiB, &file, &(struct error){}));
    numa_read(&map, (struct bytes){}, (struct bytes){(uint8_t *)file.data, file.length});
    assert_int_equal(map.node_count, 2);
    assert_int_equal(get_id(numa_get_thread_node(&map, 0x100)), 1);
    assert_int_equal(get_id(numa_get_memory_node(&map, 4 * GiB, 4 * KiB)), 1);
    assert_int_equal(get_id(numa_get_memory_node(&map, 8 * GiB, 4 * KiB)), 0);
    assert_int_equal(get_id(numa_get_memory_node(&map, 12 * GiB, 4 * KiB)), UNKNOWN);
    text_free(&file);
}
