/* Placing a buffer in a UEFI memory map. */
#include "boot/tables/memory_map.h"
#include "tests/unit/support/unit.h"

enum { LOADER_DATA = 2, FREE = 7 };

/* Firmware's descriptors are longer than the specification's 40 bytes. */
static const struct descriptor {
    uint64_t type, start, virtual_start, pages, attribute, padding;
} map[] = {
    {FREE, 0, .pages = 160},
    {FREE, 3 * MiB, .pages = 2 * GiB / 4096},
    {LOADER_DATA, 3 * GiB, .pages = 0x3000000},
    {FREE, 256 * GiB, .pages = 0},
    {FREE, 300 * GiB + MiB, .pages = 5 * MiB / 4096},
    {FREE, 512 * GiB, .pages = 64 * GiB / 4096, .attribute = BIT(18)},
};

static struct free_range find_range(uint64_t size, uint64_t align)
{
    return memory_map_find_range(map, sizeof map, sizeof map[0],
                                 (struct range_request){size, align, .page_size = 4 * KiB});
}

TEST(test_find_range_returns_highest_aligned_address)
{
    assert_int_equal(find_range(4 * KiB, 4 * KiB).address, 300 * GiB + 6 * MiB - 4 * KiB);
    assert_int_equal(find_range(4 * MiB, 2 * MiB).address, 300 * GiB + 2 * MiB);
    assert_int_equal(find_range(6 * MiB, 2 * MiB).address, 2 * GiB - 4 * MiB);
    assert_int_equal(find_range(GiB, GiB).address, GiB);
}

TEST(test_find_range_reports_exact_max_size)
{
    for (uint64_t align = 4 * KiB; align <= GiB; align *= 2) {
        struct free_range range = find_range(BIT(40), align);
        assert_int_equal(range.address, 0);
        assert_in_range(range.max_size, GiB, 2 * GiB - 15 * MiB);
        assert_int_not_equal(find_range(range.max_size, align).address, 0);
        assert_int_equal(find_range(range.max_size + 4 * KiB, align).address, 0);
    }
}

TEST(test_find_range_stays_within_requested_node)
{
    static const struct numa_map numa_map = {
        .ranges = {{0, GiB, 0}, {GiB, GiB + 8 * MiB, 7}, {GiB + 8 * MiB, BIT(40), 1}},
        .range_count = 3,
    };
    struct range_request request = {4 * MiB, 2 * MiB, 2 * MiB, &numa_map, {true, 0}};
    assert_int_equal(memory_map_find_range(map, sizeof map, sizeof map[0], request).address,
                     GiB - 4 * MiB);
    request.node.id = 7;
    assert_int_equal(memory_map_find_range(map, sizeof map, sizeof map[0], request).address,
                     GiB + 4 * MiB);
    request.size = 10 * MiB;
    struct free_range range = memory_map_find_range(map, sizeof map, sizeof map[0], request);
    assert_int_equal(range.address, 0);
    assert_int_equal(range.max_size, 8 * MiB);
}

TEST(test_find_range_fails_on_empty_map)
{
    struct range_request request = {4 * KiB, 4 * KiB, .page_size = 4 * KiB};
    assert_int_equal(memory_map_find_range(nullptr, 0, 0, request).address, 0);
    assert_int_equal(find_range(4 * KiB, BIT(40)).max_size, 0);
}
