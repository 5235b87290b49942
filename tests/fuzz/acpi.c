/* Fuzzes an ACPI table: its lookup through an XSDT, and the SPCR and DBG2 parsers. */
#include "boot/tables/acpi.h"

#include "boot/uart/uart_acpi.h"
#include "lib/json.h"
#include "tests/fuzz/fuzz.h"

enum { HEADER_LENGTH = 4, HEADER_SIZE = 36, RSDP_REVISION = 15, RSDP_XSDT_ADDRESS = 24 };

const struct uart_driver uart_16550, uart_pl011, uart_sbsa, uart_bcm2835;

/* Table addresses and lengths come from the firmware and are trusted, so they are not fuzzed. */
static void check_table_lookup(const uint8_t *table)
{
    static uint8_t xsdt[HEADER_SIZE + sizeof(table)] = {'X', 'S', 'D', 'T', sizeof(xsdt)};
    static uint8_t rsdp[HEADER_SIZE] = "RSD PTR ";
    const uint8_t *root = xsdt;
    rsdp[RSDP_REVISION] = 2;
    memcpy(rsdp + RSDP_XSDT_ADDRESS, &root, sizeof(root));
    memcpy(xsdt + HEADER_SIZE, &table, sizeof(table));
    acpi_open(rsdp);
    struct bytes found = acpi_get_table("SPCR");
    assert(found.data ? found.data == table && found.size >= HEADER_SIZE : found.size == 0);

    struct arena arena = {};
    struct text out = {};
    json_open(&out, nullptr);
    acpi_describe(&out);
    json_close(&out);
    assert(json_parse(&arena, out.data, out.length));
    text_free(&out);
    arena_free(&arena);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct bytes table = {data, size};
    struct uart uart;
    if (size >= HEADER_SIZE)
        check_table_lookup(data);
    assert(!uart_parse_spcr(table, &uart) || uart.address);
    assert(!uart_parse_dbg2(table, &uart) || uart.address);
    return 0;
}
