#include "boot/run/firmware_record.h"

#include "bench/record/record.h"
#include "boot/console/console.h"
#include "boot/efi/firmware.h"
#include "boot/tables/acpi.h"
#include "lib/libc.h"
#include "lib/unicode.h"

#define MAX_VENDOR_LENGTH 100

static void write_identity(struct text *out)
{
    struct text vendor = {};
    const CHAR16 *units = system_table->FirmwareVendor;
    for (size_t i = 0; units && i < MAX_VENDOR_LENGTH && units[i]; i++)
        utf8_append(&vendor, units[i]);
    json_put_string(out, "vendor", text_string(&vendor));
    json_put_hex(out, "revision", system_table->FirmwareRevision);
    json_put_hex(out, "uefi_revision", system_table->Hdr.Revision);
    text_free(&vendor);
}

/* These GUIDs identify types of table, not the machine. */
static void write_configuration_tables(struct text *out)
{
    json_open_array(out, "configuration_tables");
    for (size_t i = 0; i < system_table->NumberOfTableEntries; i++) {
        const EFI_GUID *guid = &system_table->ConfigurationTable[i].VendorGuid;
        struct text name = {};
        text_printf(&name, "%08x-%04x-%04x-", guid->Data1, guid->Data2, guid->Data3);
        for (size_t byte = 0; byte < sizeof(guid->Data4); byte++)
            text_printf(&name, "%s%02x", byte == 2 ? "-" : "", guid->Data4[byte]);
        json_put_string(out, nullptr, name.data);
        text_free(&name);
    }
    json_close_array(out);
}

static void write_memory_map(struct text *out)
{
    static const char *const types[] = {"reserved",  "loader_code",  "loader_data",  "boot_code",
                                        "boot_data", "runtime_code", "runtime_data", "free",
                                        "unusable",  "acpi_reclaim", "acpi_nvs",     "mmio",
                                        "other"};
    uint64_t page_counts[ARRAY_SIZE(types)] = {};
    struct memory_map map = firmware_get_memory_map();
    for (size_t offset = 0; map.stride && offset + map.stride <= map.size; offset += map.stride) {
        const EFI_MEMORY_DESCRIPTOR *descriptor = (void *)((char *)map.entries + offset);
        page_counts[MIN(descriptor->Type, ARRAY_SIZE(types) - 1)] += descriptor->NumberOfPages;
    }
    free(map.entries);
    json_open(out, "memory_map");
    for (size_t i = 0; i < ARRAY_SIZE(types); i++)
        json_put_integer(out, types[i], (int64_t)(page_counts[i] * EFI_PAGE_SIZE));
    json_close(out);
}

static void write_numa_ranges(struct text *out)
{
    json_open_array(out, "numa_ranges");
    for (size_t i = 0; i < firmware_numa_map.range_count; i++) {
        const struct numa_range *range = &firmware_numa_map.ranges[i];
        json_open(out, nullptr);
        json_put_integer(out, "node", range->node);
        json_put_hex(out, "start", range->start);
        json_put_hex(out, "end", range->end);
        json_close(out);
    }
    json_close_array(out);
}

void firmware_write_record(struct text *out)
{
    size_t start = record_open(out, "firmware");
    write_identity(out);
    write_configuration_tables(out);
    acpi_describe(out);
    json_put_integer(out, "device_tree_size", (int64_t)firmware_get_device_tree().size);
    write_memory_map(out);
    write_numa_ranges(out);
    console_describe(out);
    record_close(out, start);
}
