/* The input as an SRAT and as a device tree. The ranges must be disjoint and in order. */
#include "boot/tables/numa.h"

#include "tests/fuzz/fuzz.h"

static void check_map(struct bytes srat, struct bytes tree)
{
    static struct numa_map map;
    numa_read(&map, srat, tree);
    assert(map.node_count <= map.range_count + map.thread_count);
    for (size_t i = 0; i < map.range_count; i++) {
        struct numa_range range = map.ranges[i];
        assert(range.start < range.end && (i == 0 || map.ranges[i - 1].end <= range.start));
        assert(numa_nodes_equal(numa_get_memory_node(&map, range.start, range.end - range.start),
                                (struct numa_node){true, range.node}));
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    check_map((struct bytes){data, size}, (struct bytes){});
    check_map((struct bytes){}, (struct bytes){data, size});
    return 0;
}
