#include "arch/aarch64/bare/hw/board.h"

#include "arch/aarch64/registers.h"
#include "arch/bare/tables.h"
#include "lib/libc.h"

enum { TABLE_OEM_ID = 10, PPTT_ENTRIES = 36, FADT_ARM_BOOT_ARCH = 129 };
enum { MADT_GICC = 0xb, MADT_GICD = 0xc, MADT_GICR = 0xe };
enum { GICC_UID = 8, GICC_FLAGS = 12, GICC_BASE = 32, GICC_GICR_BASE = 60 };
enum { GICC_MPIDR = 68, GICC_CLASS = 76 };
enum { GICD_BASE = 8, GICD_VERSION = 20, GICR_BASE = 4, GICR_LENGTH = 12 };
enum { PPTT_PROCESSOR = 0, PROCESSOR_FLAGS = 4, PROCESSOR_PARENT = 8, PROCESSOR_ID = 12 };

#define GICC_ENABLED BIT(0)
#define PROCESSOR_PHYSICAL_PACKAGE BIT(0)
#define PROCESSOR_ID_VALID BIT(1)
#define PROCESSOR_IS_LEAF BIT(3)
#define MAX_HIERARCHY_DEPTH 16
#define QEMU_OEM_ID 0x205348434f42 /* "BOCHS " */
#define PSCI_COMPLIANT BIT(0)
#define PSCI_USE_HVC BIT(1)

const struct board_thread *board_find_thread(const struct board *board, uint64_t mpidr)
{
    for (size_t i = 0; i < board->thread_count; i++)
        if (board->threads[i].affinity == (mpidr & MPIDR_AFFINITY))
            return &board->threads[i];
    return nullptr;
}

static void add_thread(struct board *board, struct board_thread thread)
{
    thread.affinity &= MPIDR_AFFINITY;
    if (board->thread_count < BOARD_MAX_THREADS && !board_find_thread(board, thread.affinity))
        board->threads[board->thread_count++] = thread;
}

static void add_redistributors(struct board *board, struct fdt_range range)
{
    if (range.address && board->redistributor_count < ARRAY_SIZE(board->redistributors))
        board->redistributors[board->redistributor_count++] = range;
}

static void read_madt_entry(struct board *board, struct bytes entry)
{
    uint64_t type = bytes_read_le(entry, 0, 1);
    if (type == MADT_GICC && bytes_read_le(entry, GICC_FLAGS, 4) & GICC_ENABLED)
        add_thread(board, (struct board_thread){
                              .affinity = bytes_read_le(entry, GICC_MPIDR, 8),
                              .capacity = bytes_read_le(entry, GICC_CLASS, 1),
                              .cpu_interface = bytes_read_le(entry, GICC_BASE, 8),
                              .redistributor = bytes_read_le(entry, GICC_GICR_BASE, 8),
                              .handle = bytes_read_le(entry, GICC_UID, 4),
                          });
    if (type == MADT_GICR)
        add_redistributors(board, (struct fdt_range){bytes_read_le(entry, GICR_BASE, 8),
                                                     bytes_read_le(entry, GICR_LENGTH, 4)});
    if (type == MADT_GICD) {
        board->distributor = bytes_read_le(entry, GICD_BASE, 8);
        board->gic_version = (unsigned)bytes_read_le(entry, GICD_VERSION, 1);
    }
}

static void set_socket(struct board *board, uint64_t handle, unsigned socket)
{
    for (size_t i = 0; i < board->thread_count; i++)
        if (board->threads[i].handle == handle)
            board->threads[i].socket = socket;
}

static bool has_processor_flags(struct bytes node, uint64_t flags)
{
    return bytes_read_le(node, 0, 1) == PPTT_PROCESSOR &&
           (bytes_read_le(node, PROCESSOR_FLAGS, 4) & flags) == flags;
}

static unsigned count_packages(struct bytes pptt, size_t end)
{
    unsigned count = 0;
    struct bytes node;
    for (size_t offset = PPTT_ENTRIES; offset < end && acpi_next_entry(pptt, &offset, &node);)
        count += has_processor_flags(node, PROCESSOR_PHYSICAL_PACKAGE);
    return count;
}

/* Returns the offset of the package that contains the PPTT node at `offset`, or 0 for none. */
static size_t find_package(struct bytes pptt, size_t offset)
{
    for (int depth = 0; depth < MAX_HIERARCHY_DEPTH && offset; depth++) {
        if (has_processor_flags(bytes_slice(pptt, offset, SIZE_MAX), PROCESSOR_PHYSICAL_PACKAGE))
            break;
        offset = bytes_read_le(pptt, offset + PROCESSOR_PARENT, 4);
    }
    return offset;
}

/* Nodes name their parents by offset. A container's id may be the same as a processor's. */
static void read_pptt(struct board *board, struct bytes pptt)
{
    board->sockets = count_packages(pptt, pptt.size);
    struct bytes node;
    for (size_t offset = PPTT_ENTRIES; board->sockets > 1 && acpi_next_entry(pptt, &offset, &node);)
        if (has_processor_flags(node, PROCESSOR_ID_VALID | PROCESSOR_IS_LEAF))
            set_socket(board, bytes_read_le(node, PROCESSOR_ID, 4),
                       count_packages(pptt, find_package(pptt, offset - node.size)));
}

static void read_acpi(struct board *board, const struct services *services)
{
    struct bytes madt = acpi_get_bytes(services->find_acpi_table("APIC"));
    struct bytes fadt = acpi_get_bytes(services->find_acpi_table("FACP"));
    struct bytes entry;
    for (size_t offset = MADT_ENTRIES; acpi_next_entry(madt, &offset, &entry);)
        read_madt_entry(board, entry);
    /* Tables from before ACPI 6.0 leave the version out. */
    if (board->distributor && !board->gic_version)
        board->gic_version = board->redistributor_count || board->threads[0].redistributor ? 3 : 2;
    read_pptt(board, acpi_get_bytes(services->find_acpi_table("PPTT")));
    uint64_t boot = bytes_read_le(fadt, FADT_ARM_BOOT_ARCH, 2);
    if (boot & PSCI_COMPLIANT)
        board->conduit = boot & PSCI_USE_HVC ? CONDUIT_HVC : CONDUIT_SMC;
    board->is_qemu = bytes_read_le(fadt, TABLE_OEM_ID, 6) == QEMU_OEM_ID;
}

/* Returns the address of a GICv2's CPU interface, which is the same for every core, or 0. */
static uint64_t read_tree_gic(struct board *board, struct bytes tree)
{
    struct fdt_node node = fdt_get_root(tree);
    if (!fdt_find_compatible(&node, FDT_NAMES("arm,gic-v3", "arm,gic-400", "arm,cortex-a15-gic")))
        return 0;
    board->distributor = fdt_get_reg(&node, 0).address;
    board->gic_version = fdt_is_compatible(&node, FDT_NAMES("arm,gic-v3")) ? 3 : 2;
    if (board->gic_version == 2)
        return fdt_get_reg(&node, 1).address;
    uint64_t regions = fdt_get_number(&node, "#redistributor-regions", 1);
    for (size_t i = 0; i < MIN(regions, ARRAY_SIZE(board->redistributors)); i++)
        add_redistributors(board, fdt_get_reg(&node, 1 + i));
    return 0;
}

static void read_cpu_map(struct board *board, struct bytes tree)
{
    struct fdt_node node;
    for (bool found = fdt_find_path(tree, "/cpus/cpu-map", &node);
         found && fdt_next(&node) && node.depth > 2;) {
        board->sockets += !strncmp(fdt_get_name(&node), "socket", strlen("socket"));
        if (board->sockets && fdt_get_number(&node, "cpu", 0))
            set_socket(board, fdt_get_number(&node, "cpu", 0), board->sockets - 1);
    }
}

static void read_tree(struct board *board, struct bytes tree)
{
    uint64_t cpu_interface = read_tree_gic(board, tree);
    struct fdt_node node = fdt_get_root(tree);
    board->is_qemu = fdt_is_compatible(&node, FDT_NAMES("linux,dummy-virt"));
    if (fdt_find_compatible(&node, FDT_NAMES("arm,psci-1.0", "arm,psci-0.2")))
        board->conduit =
            strcmp(fdt_get_string(&node, "method", 0), "hvc") ? CONDUIT_SMC : CONDUIT_HVC;
    /* A CPU with status "disabled" is usable: it has not been started yet. */
    for (bool found = fdt_find_path(tree, "/cpus", &node);
         found && fdt_next(&node) && node.depth > 1;) {
        if (!strcmp(fdt_get_string(&node, "device_type", 0), "cpu") &&
            strncmp(fdt_get_string(&node, "status", 0), "fail", strlen("fail")) != 0)
            add_thread(board, (struct board_thread){
                                  .affinity = fdt_get_number(&node, "reg", 0),
                                  .capacity = fdt_get_number(&node, "capacity-dmips-mhz", 0),
                                  .cpu_interface = cpu_interface,
                                  .handle = fdt_get_number(&node, "phandle", 0),
                              });
    }
}

static int compare_threads(const void *a, const void *b)
{
    const struct board_thread *first = a, *second = b;
    return (first->affinity > second->affinity) - (first->affinity < second->affinity);
}

void board_read(struct board *board, const struct services *services)
{
    memset(board, 0, sizeof(*board));
    board->source = "none";
    if (services->find_acpi_table("APIC")) {
        board->source = "acpi";
        read_acpi(board, services);
    } else if (services->get_device_tree().size) {
        board->source = "device tree";
        read_tree(board, services->get_device_tree());
        read_cpu_map(board, services->get_device_tree());
    }
    qsort(board->threads, board->thread_count, sizeof(board->threads[0]), compare_threads);
}

/* With three core types, only the slowest counts as CORE_EFFICIENCY. */
enum core_type board_get_core_type(const struct board *board, uint64_t mpidr)
{
    const struct board_thread *own = board_find_thread(board, mpidr);
    bool slower = false, faster = false;
    for (size_t i = 0; own && i < board->thread_count; i++) {
        slower |= board->threads[i].capacity < own->capacity;
        faster |= board->threads[i].capacity > own->capacity;
    }
    if (slower)
        return CORE_PERFORMANCE;
    return faster ? CORE_EFFICIENCY : CORE_UNIFORM;
}

static bool is_first_of_core(const struct board *board, uint64_t mpidr, size_t number)
{
    uint64_t core_bits = mpidr & MPIDR_MT ? ~MPIDR_AFF0 : UINT64_MAX;
    return number == 0 ||
           (board->threads[number].affinity ^ board->threads[number - 1].affinity) & core_bits;
}

struct cpu_location board_get_location(const struct board *board, uint64_t mpidr, unsigned number)
{
    const struct board_thread *own = &board->threads[number];
    struct cpu_location location = {number, own->socket,
                                    .type = board_get_core_type(board, own->affinity)};
    for (size_t i = 0; i < number; i++) {
        bool next_is_new = is_first_of_core(board, mpidr, i + 1);
        location.core += next_is_new && board->threads[i].socket == own->socket;
        location.thread = next_is_new ? 0 : location.thread + 1;
    }
    return location;
}

struct topology board_get_topology(const struct board *board, uint64_t mpidr)
{
    struct topology topology = {board->sockets, .threads = (unsigned)board->thread_count};
    for (size_t i = 0; i < board->thread_count; i++)
        topology.cores += is_first_of_core(board, mpidr, i);
    return topology;
}
