/* Threads and timers from ACPI's tables. */
#include "arch/x86_64/bare/hw/board.h"
#include "tests/unit/support/unit.h"

static struct board board;

/* Allocates exactly `size` bytes, so that the sanitizers catch a read past the end. */
static uint8_t *make_table(uint32_t size, size_t offset, const void *bytes, size_t count)
{
    uint8_t *table = calloc(1, size);
    memcpy(table + offset, bytes, count);
    memcpy(table + 4, &size, 4);
    return table;
}

#define APIC(id, flags) 0, 8, 0, id, flags, 0, 0, 0
#define X2APIC(low, high) 9, 16, 0, 0, low, high, 0, 0, 1, 0, 0, 0, 0, 0, 0, 0
#define IO_APIC(page, first) 1, 12, 0, 0, 0, page, 0xc0, 0xfe, first, 0, 0, 0

TEST(test_board_read_sorts_and_deduplicates_threads)
{
    const uint8_t entries[] = {APIC(2, 1),   APIC(0, 1),       APIC(3, 1),       APIC(1, 1),
                               APIC(4, 0),   APIC(5, 2),       APIC(0xff, 1),    X2APIC(2, 0),
                               X2APIC(0, 1), IO_APIC(0x10, 0), IO_APIC(0x20, 24)};
    uint8_t *madt = make_table(44 + sizeof entries, 44, entries, sizeof entries);
    board_read(&board, madt, nullptr, nullptr, 0);
    assert_int_equal(board.thread_count, 5);
    assert_memory_equal(board.threads, ((uint32_t[]){0, 1, 2, 3, 256}), 20);
    assert_int_equal(board.io_apic, 0xfec01000);

    struct topology topology =
        board_get_topology(&board, &(struct cpu_info){.thread_bits = 1, .package_bits = 7});
    assert_int_equal(topology.sockets, 2);
    assert_int_equal(topology.cores, 3);
    assert_int_equal(topology.threads, 5);
    free(madt);
}

TEST(test_board_read_skips_unreachable_timers)
{
    uint8_t *hpet = make_table(56, 44, "\0\0\xd0\xfe", 4),
            *fadt = make_table(116, 76, "\x08\x06", 2);
    fadt[91] = 4;
    board_read(&board, nullptr, hpet, fadt, 7);
    assert_int_equal(board.hpet, 0xfed00000);
    assert_int_equal(board.pm_timer, 0x608);
    assert_false(board.has_madt);
    assert_int_equal(board.threads[0], 7);

    hpet[40] = 1;
    fadt[91] = 0;
    board_read(&board, nullptr, hpet, fadt, 7);
    assert_int_equal(board.hpet | board.pm_timer, 0);
    free(hpet);
    free(fadt);
}

TEST(test_board_read_random_tables)
{
    uint64_t seed = 1;
    for (int round = 0; round < 3000; round++) {
        uint8_t junk[300];
        for (size_t i = 0; i < sizeof junk; i++)
            junk[i] = (uint8_t)(random_next(&seed) % 18);
        uint32_t size = (uint32_t)(8 + random_next(&seed) % (sizeof junk - 8));
        uint8_t *table = make_table(size, 0, junk, size);
        board_read(&board, table, table, table, 0);
        assert_int_equal(board.threads[0], 0);
        for (size_t i = 1; i < board.thread_count; i++)
            assert_true(board.threads[i - 1] < board.threads[i]);
        free(table);
    }
}
