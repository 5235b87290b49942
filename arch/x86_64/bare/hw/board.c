#include "arch/x86_64/bare/hw/board.h"

#include "arch/bare/tables.h"
#include "lib/libc.h"

enum {
    HPET_ADDRESS_SPACE = 40,
    HPET_ADDRESS = 44,
    FADT_PM_TMR_BLK = 76,
    FADT_PM_TMR_LEN = 91,
};

enum { MADT_LOCAL_APIC = 0, MADT_IO_APIC = 1, MADT_LOCAL_X2APIC = 9 };
#define MADT_ENABLED BIT(0)
#define SYSTEM_MEMORY 0

/* Inserts `id` in order, once: some boards list a thread as both an APIC and an x2APIC. */
static void add_thread(struct board *board, uint64_t id)
{
    size_t index = board->thread_count;
    while (index && board->threads[index - 1] > id)
        index--;
    if ((index && board->threads[index - 1] == id) || board->thread_count == BOARD_MAX_THREADS)
        return;
    memmove(&board->threads[index + 1], &board->threads[index],
            (board->thread_count++ - index) * sizeof board->threads[0]);
    board->threads[index] = (uint32_t)id;
}

/* An id of all ones is the broadcast address, and marks an empty slot. */
static void read_madt_entry(struct board *board, struct bytes entry)
{
    uint64_t type = bytes_read_le(entry, 0, 1);
    if (type == MADT_LOCAL_APIC && bytes_read_le(entry, 4, 4) & MADT_ENABLED &&
        bytes_read_le(entry, 3, 1) != UINT8_MAX)
        add_thread(board, bytes_read_le(entry, 3, 1));
    if (type == MADT_LOCAL_X2APIC && bytes_read_le(entry, 8, 4) & MADT_ENABLED &&
        bytes_read_le(entry, 4, 4) != UINT32_MAX)
        add_thread(board, bytes_read_le(entry, 4, 4));
    if (type == MADT_IO_APIC && entry.size >= 12 && bytes_read_le(entry, 8, 4) == 0)
        board->io_apic = bytes_read_le(entry, 4, 4);
}

void board_read(struct board *board, const void *madt, const void *hpet, const void *fadt,
                uint32_t own_id)
{
    memset(board, 0, sizeof *board);
    add_thread(board, own_id);
    board->has_madt = madt != nullptr;
    struct bytes entry;
    for (size_t offset = MADT_ENTRIES; acpi_next_entry(acpi_get_bytes(madt), &offset, &entry);)
        read_madt_entry(board, entry);
    if (bytes_read_le(acpi_get_bytes(hpet), HPET_ADDRESS_SPACE, 1) == SYSTEM_MEMORY)
        board->hpet = bytes_read_le(acpi_get_bytes(hpet), HPET_ADDRESS, 8);
    uint64_t port = bytes_read_le(acpi_get_bytes(fadt), FADT_PM_TMR_BLK, 4);
    if (bytes_read_le(acpi_get_bytes(fadt), FADT_PM_TMR_LEN, 1) == 4 && port <= UINT16_MAX)
        board->pm_timer = (uint16_t)port;
}

static unsigned count_groups(const struct board *board, unsigned low_bits)
{
    unsigned groups = 1;
    for (size_t i = 1; i < board->thread_count; i++)
        groups += (uint64_t)(board->threads[i] ^ board->threads[i - 1]) >> low_bits != 0;
    return groups;
}

struct topology board_get_topology(const struct board *board, const struct cpu_info *cpu)
{
    return (struct topology){
        .sockets = count_groups(board, cpu->package_bits),
        .cores = count_groups(board, cpu->thread_bits),
        .threads = (unsigned)board->thread_count,
    };
}

struct cpu_location board_get_location(const struct board *board, const struct cpu_info *cpu,
                                       unsigned number)
{
    uint64_t id = board->threads[number];
    return (struct cpu_location){
        .number = number,
        .socket = (unsigned)(id >> cpu->package_bits),
        .core = (unsigned)(id % BIT(cpu->package_bits) >> cpu->thread_bits),
        .thread = (unsigned)(id % BIT(cpu->thread_bits)),
    };
}

unsigned board_get_thread_number(const struct board *board, uint32_t id)
{
    unsigned number = 0;
    while (number + 1 < board->thread_count && board->threads[number] != id)
        number++;
    return number;
}
