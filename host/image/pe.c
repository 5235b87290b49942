#include "host/image/pe.h"

#include "lib/libc.h"

/* Offsets of 32-bit fields, as Microsoft's "PE Format" names them, unless marked otherwise. */
enum {
    DOS_PE_OFFSET = 0x3c,

    /* From the PE signature. */
    NUMBER_OF_SECTIONS = 6,       /* 16 bits */
    SIZE_OF_OPTIONAL_HEADER = 20, /* 16 bits */
    OPTIONAL_HEADER = 24,
    SIZE_OF_INITIALIZED_DATA = OPTIONAL_HEADER + 8,
    SECTION_ALIGNMENT = OPTIONAL_HEADER + 32,
    FILE_ALIGNMENT = OPTIONAL_HEADER + 36,
    SIZE_OF_IMAGE = OPTIONAL_HEADER + 56,
    CHECK_SUM = OPTIONAL_HEADER + 64,

    /* From a section's header. */
    VIRTUAL_SIZE = 8,
    VIRTUAL_ADDRESS = 12,
    SIZE_OF_RAW_DATA = 16,
    POINTER_TO_RAW_DATA = 20,
    SECTION_HEADER_SIZE = 40,
};

/* The file offsets of the PE signature and of the section header of .plan. */
struct header_offsets {
    size_t signature, plan_section;
};

static size_t read_le16(const uint8_t *field)
{
    return field[0] | (size_t)field[1] << 8;
}

static size_t read_le32(const uint8_t *field)
{
    return read_le16(field) | read_le16(field + 2) << 16;
}

static void write_le32(uint8_t *field, size_t value)
{
    for (unsigned i = 0; i < 4; i++)
        field[i] = (uint8_t)(value >> 8 * i);
}

static bool find_plan_section(const uint8_t *file, size_t size, struct header_offsets *offsets)
{
    if (size < DOS_PE_OFFSET + 4 || memcmp(file, "MZ", 2) != 0)
        return false;
    offsets->signature = read_le32(file + DOS_PE_OFFSET);
    if (offsets->signature + CHECK_SUM + 4 > size ||
        memcmp(file + offsets->signature, "PE\0", 4) != 0)
        return false;
    const uint8_t *header = file + offsets->signature;
    size_t count = read_le16(header + NUMBER_OF_SECTIONS);
    size_t end = offsets->signature + OPTIONAL_HEADER +
                 read_le16(header + SIZE_OF_OPTIONAL_HEADER) + count * SECTION_HEADER_SIZE;
    offsets->plan_section = end - SECTION_HEADER_SIZE;
    return count > 0 && end <= size && memcmp(file + offsets->plan_section, ".plan", 6) == 0 &&
           read_le32(file + offsets->plan_section + POINTER_TO_RAW_DATA) <= size;
}

/* The sum of the file's 16-bit words with the carries added back in, plus its size. */
static size_t compute_checksum(const uint8_t *file, size_t size)
{
    size_t sum = 0;
    for (size_t offset = 0; offset + 1 < size; offset += 2)
        sum += read_le16(file + offset);
    while (sum >> 16)
        sum = (sum & 0xffff) + (sum >> 16);
    return sum + size;
}

bool pe_embed_plan(const void *program, size_t size, const struct text *plan, struct text *out,
                   struct error *error)
{
    const uint8_t *original = program;
    struct header_offsets offsets;
    if (!find_plan_section(original, size, &offsets))
        return fail(error, "the image built into this command has no .plan section");
    size_t virtual_size = plan->length + 1;
    size_t raw_size =
        ALIGN_UP(virtual_size, read_le32(original + offsets.signature + FILE_ALIGNMENT));

    /* A signature covers the sections, so the file must end where the last one does. */
    text_truncate(out, 0);
    text_append(out, original, read_le32(original + offsets.plan_section + POINTER_TO_RAW_DATA));
    text_append(out, text_string(plan), plan->length);
    text_repeat(out, '\0', raw_size - plan->length);

    uint8_t *file = (uint8_t *)out->data;
    uint8_t *header = file + offsets.signature, *section = file + offsets.plan_section;
    size_t growth = raw_size - read_le32(section + SIZE_OF_RAW_DATA);
    size_t image_end = read_le32(section + VIRTUAL_ADDRESS) + virtual_size;
    write_le32(header + SIZE_OF_INITIALIZED_DATA,
               read_le32(header + SIZE_OF_INITIALIZED_DATA) + growth);
    write_le32(header + SIZE_OF_IMAGE, ALIGN_UP(image_end, read_le32(header + SECTION_ALIGNMENT)));
    write_le32(section + VIRTUAL_SIZE, virtual_size);
    write_le32(section + SIZE_OF_RAW_DATA, raw_size);
    write_le32(header + CHECK_SUM, 0);
    write_le32(header + CHECK_SUM, compute_checksum(file, out->length));
    return true;
}

bool pe_is_barecount(const void *bytes, size_t size)
{
    struct header_offsets offsets;
    return find_plan_section(bytes, size, &offsets) &&
           memmem(bytes, size, "barecount", strlen("barecount"));
}
