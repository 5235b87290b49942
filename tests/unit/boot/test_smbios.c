#include "boot/tables/smbios.h"
#include "lib/json.h"
#include "tests/unit/support/unit.h"

#define UUID "\x11\x22\x33\x44\x55\x66\x77\x88\x99\xaa\xbb\xcc\xdd\xee\xff\x01"
#define ADD(table, literal) text_append(table, literal, sizeof(literal))

static void add_module(struct text *table, uint8_t length, uint16_t size, uint32_t extended_size)
{
    uint8_t fields[0x5c] = {17, length, [0x10] = 1, [0x12] = 0x22, [0x17] = 2, 3, 4, 5};
    memcpy(fields + 0x0c, &size, 2);
    memcpy(fields + 0x15, &(uint16_t){0xffff}, 2);
    memcpy(fields + 0x1c, &extended_size, 4);
    memcpy(fields + 0x20, &(uint16_t){4800}, 2);
    memcpy(fields + 0x54, &(uint32_t){70000}, 4);
    text_append(table, fields, length);
    ADD(table, "DIMM A1\0Acme\0SECRET-1\0SECRET-2\0  M323R  \0");
}

static struct text make_table(void)
{
    struct text table = {};
    ADD(&table, "\0\x09\0\0\1\2\0\0\3"
                "Firm\0F.12\0"
                "01/02/2024\0");
    ADD(&table, "\1\x18\0\0\1\2\0\3" UUID "To Be Filled By O.E.M.\0Box \"9\"\0SECRET-3\0");
    ADD(&table, "\x20\4\0\0\0");
    ADD(&table, "\2\x08\0\0\1\2\0\3"
                "Acme\0Z790\0SECRET-4\0");
    add_module(&table, 0x5c, 0x7fff, 65536);
    add_module(&table, 0x5c, 0, 0);
    add_module(&table, 0x15, 0x8000 | 512, 0);
    ADD(&table, "\x7f\4\0\0\0");
    add_module(&table, 0x5c, 1, 0);
    return table;
}

/* From a copy of the exact size, so that the sanitizer sees a read past the end. */
static void describe_table(const struct text *table, size_t size, struct text *out)
{
    void *copy = memcpy(xrealloc(nullptr, size), table->data, size);
    text_truncate(out, 0);
    text_add(out, "{");
    smbios_describe(copy, size, out);
    text_add(out, "}");
    free(copy);
    struct arena arena = {};
    assert_non_null(json_get(json_parse(&arena, out->data, out->length), "board"));
    arena_free(&arena);
}

TEST(test_smbios_describe_omits_placeholders_and_serial_numbers)
{
    struct text table = make_table(), out = {};
    describe_table(&table, table.length, &out);
    assert_string_equal(
        out.data,
        "{\"board\":{\"vendor\":\"Acme\",\"name\":\"Z790\",\"system\":\"Box \\\"9\\\"\","
        "\"firmware_vendor\":\"Firm\",\"firmware\":\"F.12\",\"firmware_date\":\"01/02/2024\","
        "\"memory\":[{\"slot\":\"DIMM A1\",\"size\":68719476736,\"kind\":\"DDR5\","
        "\"rated_mts\":70000,\"mts\":4800,\"vendor\":\"Acme\",\"part\":\"M323R\"},"
        "{\"slot\":\"DIMM A1\",\"size\":524288,\"kind\":\"DDR5\"}]}}");
    text_free(&table);
    text_free(&out);
}

TEST(test_smbios_open_finds_table_and_uuid)
{
    struct text table = make_table(), out = {};
    uint8_t entry[0x18] = "_SM3_";
    memcpy(entry + 0x0c, &table.length, 4);
    memcpy(entry + 0x10, &table.data, 8);
    assert_true(smbios_open(entry));
    board_describe(&out);
    assert_mentions(out.data, "Z790");
    uint64_t identity = smbios_hash_uuid();
    *(char *)memchr(table.data, 0xee, table.length) = 0;
    assert_int_not_equal(smbios_hash_uuid(), identity);

    assert_false(smbios_open("_DMI_"));
    assert_false(smbios_open(nullptr));
    text_truncate(&out, 0);
    board_describe(&out);
    assert_string_equal(out.data, "\"board\":{\"memory\":[]}");
    assert_int_equal(smbios_hash_uuid(), 0);
    text_free(&table);
    text_free(&out);
}

TEST(test_smbios_describe_tolerates_corrupt_table)
{
    struct text out = {};
    for (uint64_t round = 0, seed = 1; round < 5000; round++) {
        struct text table = make_table();
        for (uint64_t i = 0; i < round % 8; i++)
            table.data[random_next(&seed) % table.length] = (char)random_next(&seed);
        describe_table(&table, random_next(&seed) % table.length, &out);
        text_free(&table);
    }
    text_free(&out);
}
