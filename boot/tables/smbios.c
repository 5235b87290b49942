/* Offsets and codes are those of the SMBIOS reference specification, DSP0134. */
#include "boot/tables/smbios.h"

#include "lib/encode.h"
#include "lib/fdt.h"
#include "lib/json.h"
#include "lib/libc.h"

enum { TYPE_BIOS = 0, TYPE_SYSTEM = 1, TYPE_BASEBOARD = 2, TYPE_MEMORY = 17, TYPE_END = 127 };
enum { HEADER_TYPE = 0, HEADER_LENGTH = 1, HEADER_SIZE = 4 };
enum { BIOS_VENDOR = 4, BIOS_VERSION = 5, BIOS_RELEASE_DATE = 8 };
enum { MANUFACTURER = 4, PRODUCT = 5, SYSTEM_UUID = 8 };
enum {
    MEMORY_SIZE = 0x0c,
    MEMORY_LOCATOR = 0x10,
    MEMORY_TYPE = 0x12,
    MEMORY_SPEED = 0x15,
    MEMORY_MANUFACTURER = 0x17,
    MEMORY_PART_NUMBER = 0x1a,
    MEMORY_EXT_SIZE = 0x1c,
    MEMORY_CONFIGURED_SPEED = 0x20,
    MEMORY_EXT_SPEED = 0x54,
    MEMORY_EXT_CONFIGURED_SPEED = 0x58,
};

#define SIZE_UNKNOWN 0xffff
#define SIZE_IS_EXTENDED 0x7fff
#define SIZE_IN_KIB BIT(15)
#define SPEED_IS_EXTENDED 0xffff
#define EXTENDED_VALUE GENMASK(30, 0)
#define MAX_STRING_LENGTH 64

struct structure {
    unsigned type;
    struct bytes fields;
    struct bytes strings; /* each ends with a NUL */
};

static struct bytes machine_table, machine_tree;

void board_use_tree(struct bytes tree)
{
    machine_tree = tree;
}

bool smbios_open(const void *entry_point)
{
    struct bytes entry = {entry_point, 0x1e};
    uint64_t address = 0, size = 0;
    if (entry_point && memcmp(entry_point, "_SM3_", 5) == 0) {
        size = bytes_read_le(entry, 0x0c, 4);
        address = bytes_read_le(entry, 0x10, 8);
    } else if (entry_point && memcmp(entry_point, "_SM_", 4) == 0) {
        size = bytes_read_le(entry, 0x16, 2);
        address = bytes_read_le(entry, 0x18, 4);
    }
    machine_table = (struct bytes){(const uint8_t *)address, address ? size : 0};
    return machine_table.size > 0;
}

/* Sets `found` to the next structure of `type` and advances `table`. Returns false at the end. */
static bool next_structure(struct bytes *table, unsigned type, struct structure *found)
{
    do {
        size_t length = bytes_read_le(*table, HEADER_LENGTH, 1), end = length;
        while (end + 2 <= table->size && bytes_read_le(*table, end, 2) != 0)
            end++;
        if (length < HEADER_SIZE || end + 2 > table->size || table->data[HEADER_TYPE] == TYPE_END)
            return false;
        *found = (struct structure){.type = table->data[HEADER_TYPE],
                                    .fields = bytes_slice(*table, 0, length),
                                    .strings = bytes_slice(*table, length, end + 1 - length)};
        *table = bytes_slice(*table, end + 2, SIZE_MAX);
    } while (found->type != type);
    return true;
}

/* Returns the first structure of `type`, or one without fields if there is none. */
static struct structure find_structure(struct bytes table, unsigned type)
{
    struct structure found;
    return next_structure(&table, type, &found) ? found : (struct structure){};
}

/* Returns true for the text that board vendors leave in unused fields. */
static bool is_placeholder(const char *string)
{
    static const char *const placeholders[] = {
        "Default string",
        "N/A",
        "None",
        "Not Applicable",
        "Not Specified",
        "O.E.M.",
        "System manufacturer",
        "System Product Name",
        "To be filled by O.E.M.",
        "Unknown",
    };
    for (size_t i = 0; i < ARRAY_SIZE(placeholders); i++)
        if (strcasecmp(string, placeholders[i]) == 0)
            return true;
    return false;
}

/* Writes the string that `field` refers to, trimmed, unless it is empty or a placeholder. */
static void put_string(struct text *out, const char *key, const struct structure *source,
                       size_t field)
{
    uint64_t number = bytes_read_le(source->fields, field, 1);
    size_t at = 0;
    for (uint64_t i = 1; i < number && at < source->strings.size; i++)
        at += strlen((const char *)source->strings.data + at) + 1;
    if (number == 0 || at >= source->strings.size)
        return;
    const char *string = (const char *)source->strings.data + at;
    char trimmed[MAX_STRING_LENGTH + 1];
    snprintf(trimmed, sizeof(trimmed), "%s", string + strspn(string, " "));
    for (size_t end = strlen(trimmed); end > 0 && trimmed[end - 1] == ' '; end--)
        trimmed[end - 1] = '\0';
    if (*trimmed && !is_placeholder(trimmed))
        json_put_string(out, key, trimmed);
}

static uint64_t get_module_size(struct bytes module)
{
    uint64_t size = bytes_read_le(module, MEMORY_SIZE, 2);
    if (size == SIZE_UNKNOWN)
        return 0;
    if (size == SIZE_IS_EXTENDED)
        return FIELD_GET(EXTENDED_VALUE, bytes_read_le(module, MEMORY_EXT_SIZE, 4)) * MiB;
    return size & SIZE_IN_KIB ? (size & ~SIZE_IN_KIB) * KiB : size * MiB;
}

static void put_speed(struct text *out, const char *key, struct bytes module, size_t field,
                      size_t extended)
{
    uint64_t speed = bytes_read_le(module, field, 2);
    if (speed == SPEED_IS_EXTENDED)
        speed = FIELD_GET(EXTENDED_VALUE, bytes_read_le(module, extended, 4));
    if (speed > 0)
        json_put_integer(out, key, (int64_t)speed);
}

static void describe_module(const struct structure *module, struct text *out)
{
    static const char *const types[] = {
        [0x03] = "DRAM",   [0x07] = "RAM",    [0x0f] = "SDRAM",  [0x12] = "DDR",
        [0x13] = "DDR2",   [0x18] = "DDR3",   [0x1a] = "DDR4",   [0x1b] = "LPDDR",
        [0x1c] = "LPDDR2", [0x1d] = "LPDDR3", [0x1e] = "LPDDR4", [0x20] = "HBM",
        [0x21] = "HBM2",   [0x22] = "DDR5",   [0x23] = "LPDDR5", [0x24] = "HBM3",
    };
    uint64_t type = bytes_read_le(module->fields, MEMORY_TYPE, 1);
    json_open(out, nullptr);
    put_string(out, "slot", module, MEMORY_LOCATOR);
    json_put_integer(out, "size", (int64_t)get_module_size(module->fields));
    if (type < ARRAY_SIZE(types) && types[type])
        json_put_string(out, "kind", types[type]);
    put_speed(out, "rated_mts", module->fields, MEMORY_SPEED, MEMORY_EXT_SPEED);
    put_speed(out, "mts", module->fields, MEMORY_CONFIGURED_SPEED, MEMORY_EXT_CONFIGURED_SPEED);
    put_string(out, "vendor", module, MEMORY_MANUFACTURER);
    put_string(out, "part", module, MEMORY_PART_NUMBER);
    json_close(out);
}

static void describe_memory(struct bytes table, struct text *out)
{
    json_open_array(out, "memory");
    for (struct structure module; next_structure(&table, TYPE_MEMORY, &module);)
        if (get_module_size(module.fields) > 0)
            describe_module(&module, out);
    json_close_array(out);
}

static void describe_tree(struct text *out)
{
    enum { MAX_NAMES = 64 };
    struct fdt_node root = fdt_get_root(machine_tree);
    if (*fdt_get_string(&root, "model", 0))
        json_put_string(out, "model", fdt_get_string(&root, "model", 0));
    if (!*fdt_get_string(&root, "compatible", 0))
        return;
    json_open_array(out, "compatible");
    for (size_t i = 0; i < MAX_NAMES && *fdt_get_string(&root, "compatible", i); i++)
        json_put_string(out, nullptr, fdt_get_string(&root, "compatible", i));
    json_close_array(out);
}

void smbios_describe(const void *table, size_t size, struct text *out)
{
    struct bytes all = {table, size};
    struct structure system = find_structure(all, TYPE_SYSTEM);
    struct structure baseboard = find_structure(all, TYPE_BASEBOARD);
    struct structure bios = find_structure(all, TYPE_BIOS);
    json_open(out, "board");
    describe_tree(out);
    put_string(out, "vendor", &baseboard, MANUFACTURER);
    put_string(out, "name", &baseboard, PRODUCT);
    put_string(out, "system_vendor", &system, MANUFACTURER);
    put_string(out, "system", &system, PRODUCT);
    put_string(out, "firmware_vendor", &bios, BIOS_VENDOR);
    put_string(out, "firmware", &bios, BIOS_VERSION);
    put_string(out, "firmware_date", &bios, BIOS_RELEASE_DATE);
    describe_memory(all, out);
    json_close(out);
}

void board_describe(struct text *out)
{
    smbios_describe(machine_table.data, machine_table.size, out);
}

uint64_t smbios_hash_uuid(void)
{
    struct structure system = find_structure(machine_table, TYPE_SYSTEM);
    struct bytes uuid = bytes_slice(system.fields, SYSTEM_UUID, 16);
    return uuid.size > 0 ? hash_add(HASH_START, uuid.data, uuid.size) : 0;
}
