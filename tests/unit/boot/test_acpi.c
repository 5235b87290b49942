#include "boot/tables/acpi.h"
#include "boot/uart/uart_acpi.h"
#include "lib/arena.h"
#include "tests/unit/support/unit.h"

#include <sys/mman.h>

const struct uart_driver uart_16550, uart_pl011, uart_sbsa, uart_bcm2835;

static void write_field(uint8_t *at, uint64_t value, size_t width)
{
    memcpy(at, &value, width);
}

static uint8_t *make_table(uint8_t *at, const char signature[4], size_t size)
{
    memcpy(at, signature, 4);
    write_field(at + 4, size, 4);
    return at;
}

TEST(test_acpi_get_table_uses_xsdt_or_rsdt)
{
    /* An RSDT holds 32-bit addresses. */
    uint8_t *memory =
        mmap(nullptr, 4096, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_32BIT, -1, 0);
    uint8_t *xsdt = make_table(memory, "XSDT", 60), *rsdt = make_table(memory + 100, "RSDT", 40);
    uint8_t *apic = make_table(memory + 200, "APIC", 44), *hpet = make_table(apic + 99, "HPET", 56);
    write_field(xsdt + 44, (uintptr_t)make_table(memory + 400, "APIC", 8), 8);
    write_field(xsdt + 52, (uintptr_t)apic, 8);
    write_field(rsdt + 36, (uintptr_t)hpet, 4);
    uint8_t rsdp[36] = "RSD PTR ";
    write_field(rsdp + 16, (uintptr_t)rsdt, 4);
    write_field(rsdp + 24, (uintptr_t)xsdt, 8);

    acpi_open(rsdp);
    assert_ptr_equal(acpi_get_table("HPET").data, hpet);
    rsdp[15] = 2;
    acpi_open(rsdp);
    assert_ptr_equal(acpi_get_table("APIC").data, apic);
    assert_int_equal(acpi_get_table("APIC").size, 44);
    assert_null(acpi_get_table("HPET").data);
    xsdt[0] = 0;
    acpi_open(rsdp);
    assert_ptr_equal(acpi_get_table("HPET").data, hpet);
    acpi_open(nullptr);
    assert_null(acpi_get_table("HPET").data);
    assert_int_equal(acpi_get_table("HPET").size, 0);
    munmap(memory, 4096);
}

TEST(test_acpi_get_pci_address_covers_only_listed_buses)
{
    uint8_t xsdt[44] = {}, mcfg[44 + 3 * 16] = {}, rsdp[36] = "RSD PTR ";
    rsdp[15] = 2;
    write_field(rsdp + 24, (uintptr_t)make_table(xsdt, "XSDT", sizeof(xsdt)), 8);
    acpi_open(rsdp);
    assert_int_equal(acpi_get_pci_address(0, 0, 0, 0), 0);

    /* Buses 0 to 0x3f of segment 0, 0x80 up of segment 0x102, and an entry that is cut short. */
    write_field(xsdt + 36, (uintptr_t)make_table(mcfg, "MCFG", sizeof(mcfg) - 1), 8);
    const uint64_t entries[] = {0xe0000000, 0x3f000000, 0x4000000000, 0xff800102, GiB, 0xff000003};
    memcpy(mcfg + 44, entries, sizeof(entries));
    assert_int_equal(acpi_get_pci_address(0, 0x3f, 31, 7), 0xe3fff000);
    assert_int_equal(acpi_get_pci_address(0, 0x40, 0, 0), 0);
    assert_int_equal(acpi_get_pci_address(0x102, 0x80, 1, 0), 0x4008008000);
    assert_int_equal(acpi_get_pci_address(0x102, 0x7f, 0, 0), 0);
    assert_int_equal(acpi_get_pci_address(3, 0, 0, 0), 0);
    memcpy(mcfg + 10, "NVIDIATEGRA194", sizeof("NVIDIATEGRA194"));
    assert_int_equal(acpi_get_pci_address(0, 0x3f, 31, 7), 0);
    acpi_open(nullptr);
}

static const uint8_t spcr[88] = {
    [8] = 4, [36] = 0x12, [40] = 0, 32,          0,    3,    0,    0x20, 0x03, 0xfe,
    1,       [58] = 6,    [61] = 2, [76] = 0x00, 0x6c, 0xdc, 0x02, 0x60, 0xe3, 0x16,
};

/* A USB debug port, and then a 16550 at I/O port 0x2f8. */
static const uint8_t dbg2[112] = {
    [36] = 44, [40] = 2,  [45] = 34, 0, 1,    [56] = 0x02, 0x80, [62] = 22, [66] = 0,
    8,         0,         1,         0, 0x10, [79] = 34,   0,    1,         [90] = 0x00,
    0x80,      [96] = 22, [100] = 1, 8, 0,    1,           0xf8, 0x02,
};

TEST(test_uart_parse_spcr_reads_fields_by_revision)
{
    uint8_t table[sizeof(spcr)];
    struct bytes bytes = {memcpy(table, spcr, sizeof(table)), sizeof(table)};
    struct uart uart;
    assert_true(uart_parse_spcr(bytes, &uart));
    assert_true(uart.is_mmio && uart.is_32_bit && uart.rtscts);
    assert_int_equal(uart.address, 0x1fe032000);
    assert_int_equal(uart.clock_hz, 48000000);
    assert_int_equal(uart.baud, 1500000);
    table[8] = 2;
    assert_true(uart_parse_spcr(bytes, &uart));
    assert_int_equal(uart.clock_hz, 0);
    assert_int_equal(uart.baud, 57600);
    table[36] = 3;
    assert_true(uart_parse_spcr(bytes, &uart) && uart.driver == &uart_pl011);
    table[36] = 0xe;
    assert_true(uart_parse_spcr(bytes, &uart) && uart.driver == &uart_sbsa);
    table[36] = 5;
    assert_true(uart_parse_spcr(bytes, &uart) && uart.driver == &uart_16550);
    table[36] = 0x10;
    write_field(table + 44, 0xfe201000, 8);
    assert_true(uart_parse_spcr(bytes, &uart) && uart.driver == &uart_sbsa);
    write_field(table + 44, 0xfe215000, 8);
    assert_true(uart_parse_spcr(bytes, &uart) && uart.driver == &uart_bcm2835);
    assert_int_equal(uart.address, 0xfe215040);
    table[36] = 6; /* an i.MX 6 */
    assert_false(uart_parse_spcr(bytes, &uart));
    table[36] = 0;
    write_field(table + 44, 0, 8);
    assert_false(uart_parse_spcr(bytes, &uart));
    assert_false(uart_parse_spcr((struct bytes){}, &uart));
}

TEST(test_uart_parse_dbg2_returns_first_serial_port)
{
    struct uart uart;
    assert_true(uart_parse_dbg2((struct bytes){dbg2, sizeof(dbg2)}, &uart));
    assert_false(uart.is_mmio);
    assert_int_equal(uart.address, 0x2f8);
    assert_false(uart_parse_dbg2((struct bytes){dbg2, sizeof(dbg2) - 1}, &uart));
}

TEST(test_uart_parse_tolerates_corrupt_tables)
{
    for (uint64_t round = 0, seed = 1; round < 20000; round++) {
        size_t size = 1 + random_next(&seed) % (round & 1 ? sizeof(spcr) : sizeof(dbg2));
        uint8_t *copy = memcpy(xrealloc(nullptr, size), round & 1 ? spcr : dbg2, size);
        for (uint64_t i = 0; i < round % 9; i++)
            copy[random_next(&seed) % size] = (uint8_t)random_next(&seed);
        struct uart uart;
        if ((round & 1 ? uart_parse_spcr : uart_parse_dbg2)((struct bytes){copy, size}, &uart))
            assert_true(uart.driver && uart.address && (uart.is_mmio || uart.address <= 0xffff));
        free(copy);
    }
}
