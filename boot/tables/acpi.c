#include "boot/tables/acpi.h"

#include "lib/json.h"
#include "lib/libc.h"

enum { RSDP_REVISION = 15, RSDP_RSDT_ADDRESS = 16, RSDP_XSDT_ADDRESS = 24, RSDP_SIZE = 36 };
enum { HEADER_LENGTH = 4, HEADER_OEM = 10, HEADER_OEM_SIZE = 14, HEADER_SIZE = 36 };
enum { HEADER_REVISION = 8, HEADER_OEM_ID_SIZE = 6 };
enum { MCFG_ENTRIES = 44, MCFG_ENTRY_SIZE = 16 };
enum { MCFG_BASE = 0, MCFG_SEGMENT = 8, MCFG_START_BUS = 10, MCFG_END_BUS = 11 };

/* A longer table is corrupt: no static table approaches this size. */
#define MAX_TABLE_SIZE (16 * MiB)

static struct bytes root;
static size_t entry_width;

/*
 * Returns the table at `address` if it has `signature`; null matches any. The checksum is ignored,
 * because boards ship valid tables with wrong checksums.
 */
static struct bytes read_table(uint64_t address, const char *signature)
{
    struct bytes table = {(const uint8_t *)address, HEADER_SIZE};
    if (!address || (signature && memcmp(table.data, signature, 4) != 0))
        return (struct bytes){};
    table.size = bytes_read_le(table, HEADER_LENGTH, 4);
    return table.size >= HEADER_SIZE && table.size <= MAX_TABLE_SIZE ? table : (struct bytes){};
}

void acpi_open(const void *rsdp)
{
    struct bytes pointer = {rsdp, RSDP_SIZE};
    root = (struct bytes){};
    if (!rsdp || memcmp(rsdp, "RSD PTR ", 8) != 0)
        return;
    entry_width = 8;
    if (bytes_read_le(pointer, RSDP_REVISION, 1) >= 2)
        root = read_table(bytes_read_le(pointer, RSDP_XSDT_ADDRESS, 8), "XSDT");
    if (!root.data) {
        entry_width = 4;
        root = read_table(bytes_read_le(pointer, RSDP_RSDT_ADDRESS, 4), "RSDT");
    }
}

struct bytes acpi_get_table(const char *signature)
{
    struct bytes table = {};
    for (size_t at = HEADER_SIZE; at < root.size && !table.data; at += entry_width)
        table = read_table(bytes_read_le(root, at, entry_width), signature);
    return table;
}

static void put_ascii_field(struct text *out, const char *key, struct bytes field)
{
    char string[HEADER_OEM_SIZE + 1] = {};
    for (size_t i = 0; i < field.size && field.data[i]; i++)
        string[i] = field.data[i] >= ' ' && field.data[i] <= '~' ? (char)field.data[i] : '?';
    json_put_string(out, key, string);
}

void acpi_describe(struct text *out)
{
    json_open_array(out, "acpi");
    for (size_t offset = HEADER_SIZE; offset < root.size; offset += entry_width) {
        struct bytes table = read_table(bytes_read_le(root, offset, entry_width), nullptr);
        if (!table.data)
            continue;
        json_open(out, nullptr);
        put_ascii_field(out, "signature", bytes_slice(table, 0, 4));
        json_put_integer(out, "size", (int64_t)table.size);
        json_put_integer(out, "revision", table.data[HEADER_REVISION]);
        struct bytes oem = bytes_slice(table, HEADER_OEM, HEADER_OEM_SIZE);
        put_ascii_field(out, "oem", bytes_slice(oem, 0, HEADER_OEM_ID_SIZE));
        put_ascii_field(out, "oem_table", bytes_slice(oem, HEADER_OEM_ID_SIZE, SIZE_MAX));
        json_close(out);
    }
    json_close_array(out);
}

/*
 * On these platforms, identified by OEM ID and OEM table ID, the MCFG regions are not plain ECAM,
 * or a driver must first select the function. A read there could abort to secure firmware.
 */
static bool has_ecam_quirk(struct bytes mcfg)
{
    static const char *const oem_ids[] = {"APM   XGENE   ", "CAVIUMTHUNDERX", "NVIDIATEGRA194"};
    for (size_t i = 0; mcfg.size >= HEADER_SIZE && i < ARRAY_SIZE(oem_ids); i++)
        if (memcmp(mcfg.data + HEADER_OEM, oem_ids[i], HEADER_OEM_SIZE) == 0)
            return true;
    return false;
}

/* An entry's base address is that of bus 0, even if its range starts at a higher bus. */
uint64_t acpi_get_pci_address(uint64_t segment, uint64_t bus, uint64_t device, uint64_t function)
{
    struct bytes table = acpi_get_table("MCFG");
    if (has_ecam_quirk(table))
        return 0;
    for (size_t at = MCFG_ENTRIES; at + MCFG_ENTRY_SIZE <= table.size; at += MCFG_ENTRY_SIZE) {
        uint64_t base = bytes_read_le(table, at + MCFG_BASE, 8);
        if (base && segment == bytes_read_le(table, at + MCFG_SEGMENT, 2) &&
            bus >= bytes_read_le(table, at + MCFG_START_BUS, 1) &&
            bus <= bytes_read_le(table, at + MCFG_END_BUS, 1))
            return base + (bus << 20 | device << 15 | function << 12);
    }
    return 0;
}
