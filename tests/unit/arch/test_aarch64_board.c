/* Tests the parsing of device trees and ACPI tables for Arm boards. */
#include "arch/aarch64/bare/hw/board.h"
#include "bench/views/views.h"
#include "boot/tables/smbios.h"
#include "boot/uart/uart_fdt.h"
#include "host/os/file.h"
#include "tests/unit/support/unit.h"

const struct uart_driver uart_16550, uart_pl011, uart_sbsa, uart_bcm2835;

static struct text file;
static uint8_t madt[44 + 2 * 80 + 24 + 16], fadt[132];
static bool has_acpi;
static struct board board;

static struct bytes get_tree(void)
{
    return fdt_open(file.data);
}

static const void *find_table(const char *signature)
{
    if (has_acpi && !strcmp(signature, "APIC"))
        return madt;
    return has_acpi && !strcmp(signature, "FACP") ? fadt : nullptr;
}

static const struct services services = {.find_acpi_table = find_table,
                                         .get_device_tree = get_tree};

static struct bytes load_board(const char *path)
{
    struct error error;
    text_truncate(&file, 0);
    assert_true(file_read(path, MiB, &file, &error));
    has_acpi = false;
    board_read(&board, &services);
    return get_tree();
}

TEST(test_board_read_translates_bus_addresses)
{
    struct bytes tree = load_board("build/trees/board-gicv2.dtb");
    assert_int_equal(board.gic_version, 2);
    assert_int_equal(board.distributor, 0xff841000);
    assert_int_equal(board.thread_count, 2);
    assert_int_equal(board.threads[1].affinity, 1);
    assert_int_equal(board.threads[1].cpu_interface, 0xff842000);
    assert_int_equal(board.conduit, CONDUIT_NONE);
    assert_int_equal(board_get_core_type(&board, 0), CORE_UNIFORM);

    struct uart uart;
    assert_true(uart_parse_fdt(tree, &uart) && uart.driver == &uart_pl011);
    assert_int_equal(uart.address, 0xfe201000);
    assert_int_equal(uart.baud, 115200);

    struct fdt_node node;
    assert_true(fdt_find_path(tree, "/soc/stray", &node) && !fdt_get_reg(&node, 0).address);
    assert_true(fdt_find_path(tree, "/soc/i2c/clock@68", &node) && !fdt_get_reg(&node, 0).address);
    assert_true(fdt_find_path(tree, "/last", &node));
    assert_false(fdt_find_path(tree, "/gic", &node));
    assert_false(fdt_find_path(tree, "/so", &node));
    assert_false(fdt_find_path(tree, "serial0", &node));
}

TEST(test_board_read_hybrid_gicv3)
{
    struct bytes tree = load_board("build/trees/board-gicv3.dtb");
    assert_int_equal(board.gic_version, 3);
    assert_int_equal(board.redistributor_count, 2);
    assert_int_equal(board.redistributors[1].address, 0x400000000);
    assert_int_equal(board.conduit, CONDUIT_SMC);
    assert_int_equal(board_get_core_type(&board, 0x81000000), CORE_EFFICIENCY);
    assert_int_equal(board_get_core_type(&board, 0x81000101), CORE_PERFORMANCE);
    assert_int_equal(board_get_core_type(&board, 0x181000000), CORE_PERFORMANCE);
    struct topology topology = board_get_topology(&board, 0x81000000);
    assert_true(topology.sockets == 2 && topology.cores == 3 && topology.threads == 4);
    struct cpu_location sibling = board_get_location(&board, 0x81000000, 2),
                        last = board_get_location(&board, 0x81000000, 3);
    assert_true(sibling.socket == 0 && sibling.core == 1 && sibling.thread == 1);
    assert_true(last.socket == 1 && last.core == 0 && last.thread == 0);

    struct uart uart;
    assert_true(uart_parse_fdt(tree, &uart) && uart.driver == &uart_16550 && uart.is_32_bit);
    assert_true(uart.address == 0x1feb50000 && uart.clock_hz == 24000000 && uart.baud == 1500000);
}

TEST(test_uart_fdt_finds_mini_uart)
{
    struct uart uart;
    assert_true(uart_parse_fdt(load_board("build/trees/board-numa.dtb"), &uart));
    assert_true(uart.driver == &uart_bcm2835 && uart.is_32_bit && uart.address == 0xfe215040);
}

static void put_field(uint8_t *field, uint64_t value, size_t width)
{
    memcpy(field, &value, width);
}

/* Two cores of which one is enabled, a distributor of no stated version, and redistributors. */
TEST(test_board_read_prefers_acpi)
{
    load_board("build/trees/board-gicv2.dtb");
    put_field(madt + 4, sizeof(madt), 4);
    for (size_t i = 0; i < 2; i++) {
        uint8_t *gicc = madt + 44 + 80 * i;
        put_field(gicc, 80 << 8 | 0xb, 2);
        put_field(gicc + 12, i, 4);
        put_field(gicc + 68, 0x10000 * i, 8);
    }
    put_field(madt + 204, 24 << 8 | 0xc, 2);
    put_field(madt + 212, 0x100100000000, 8);
    put_field(madt + 228, 16 << 8 | 0xe, 2);
    put_field(madt + 232, 0x100100140000, 8);
    put_field(fadt + 4, sizeof(fadt), 4);
    fadt[129] = 3;
    has_acpi = true;
    board_read(&board, &services);
    assert_true(board.thread_count == 1 && board.threads[0].affinity == 0x10000);
    assert_true(board.gic_version == 3 && board.distributor == 0x100100000000);
    assert_int_equal(board.redistributors[0].address, 0x100100140000);
    assert_true(board.conduit == CONDUIT_HVC && !board.is_qemu);
}

TEST(test_board_describe_from_device_tree)
{
    struct text record = {}, table = {};
    struct arena arena = {};
    board_use_tree(load_board("build/trees/board-gicv2.dtb"));
    text_add(&record, "{\"cpu\":{\"brand\":\"Cortex-A72 r0p3\",\"implementer\":65,\"part\":3336,"
                      "\"variant\":0,\"revision\":3,\"features\":[\"fp\",\"asimd\",\"crc32\"]}");
    board_describe(&record);
    json_close(&record);
    table_add_machine(&(struct table){}, json_parse(&arena, record.data, record.length), &table);
    assert_mentions(table.data, "CPU     raspberrypi,4-model-b brcm,bcm2711, Cortex-A72 r0p3 "
                                "(0x41:0x0:0xd08:3),\n        simd crc,");
    assert_mentions(table.data, "Board   Raspberry Pi 4 Model B\n");
    text_free(&record);
    text_free(&table);
    arena_free(&arena);
}

/* Each copy has the exact size, so that the sanitizers catch a read past its end. */
TEST(test_uart_fdt_truncated_tree)
{
    struct bytes tree = load_board("build/trees/board-gicv3.dtb");
    for (size_t size = 1; size <= tree.size; size++) {
        uint8_t *copy = memcpy(xrealloc(nullptr, size), tree.data, size);
        struct uart uart;
        assert_true(!uart_parse_fdt((struct bytes){copy, size}, &uart) || uart.address);
        free(copy);
    }
    assert_int_equal(fdt_open(nullptr).size, 0);
    assert_int_equal(fdt_open(tree.data + 4).size, 0);
}
