/* The fast paths of `report`, each against a simple reference. */
#include "bench/record/record.h"
#include "host/results/escape.h"
#include "lib/decimal.h"
#include "lib/encode.h"
#include "lib/parse.h"
#include "tests/unit/support/unit.h"

#include <math.h>

TEST(test_decimal_write_matches_printf)
{
    uint64_t seed = 3;
    for (int i = 0; i < 100000; i++) {
        /* Thousandths and eighths are the ties, and the cases that only look like ties. */
        double integer = (double)((int64_t)random_next(&seed) >> random_next(&seed) % 64);
        double value = i % 3 == 0 ? integer / 1000 : ldexp(integer, i % 3 == 1 ? -3 : -(i % 140));
        int precision = (int)(random_next(&seed) % 16);
        char actual[DECIMAL_SIZE], expected[64];
        int length = snprintf(expected, sizeof(expected), "%.*f", precision, value);
        assert_int_equal(decimal_write(actual, value, precision) - actual, length);
        assert_string_equal(actual, expected);
    }
}

TEST(test_scan_real_matches_strtod)
{
    uint64_t seed = 5;
    for (int i = 0; i < 20000; i++) {
        char text[96];
        uint64_t integer = random_next(&seed), fraction = random_next(&seed);
        if (i % 2)
            snprintf(text, sizeof(text), "-%lu.%06lu", integer % 1000000000, fraction % 1000000);
        else
            snprintf(text, sizeof(text), "%lu%lu.%lue%d", integer >> i % 64, integer, fraction,
                     i % 99 - 49);
        const char *end = text;
        double value, expected = strtod(text, nullptr);
        assert_true(scan_real(&end, &value) && !*end);
        assert_true(fabs(value - expected) <= (i % 2 ? 0 : 1e-14 * expected));
    }
}

TEST(test_crc32_matches_bytewise_checksum)
{
    uint64_t seed = 7;
    uint8_t bytes[200];
    uint32_t crc = 0;
    for (size_t size = 1; size <= sizeof(bytes); size++) {
        bytes[size - 1] = (uint8_t)random_next(&seed);
        crc = crc32_add(crc, &bytes[size - 1], 1);
        assert_int_equal(crc32_add(0, bytes, size), crc);
    }
}

/* Puts the escaped character at each offset within an 8-byte word. */
TEST(test_escape_record_keeps_checksum_and_meaning)
{
    static const char *const parts[][2] = {
        {"<", "<"},
        {"-->", "-->"},
        {"\\\\<", "\\<"},
        {"\\\"", "\""},
        {"\x7f", "\x7f"},
        {"\xff", "\xef\xbf\xbd"},
        {"\xf0\x9f\x98\x80", "\xf0\x9f\x98\x80"},
    };
    for (int indent = 0; indent < 20; indent++) {
        for (size_t i = 0; i < ARRAY_SIZE(parts); i++) {
            struct text record = {}, escaped = {};
            struct arena arena = {};
            record_open(&record, "result");
            text_printf(&record, ",\"name\":\"%*s%s.\"", indent, "", parts[i][0]);
            record_close(&record, 0);
            bool changed = escape_record(record.data, record.length - 1, true, &escaped);
            assert_int_equal(changed, parts[i][0][1] != '"');
            const struct text *line = changed ? &escaped : &record;
            assert_true(record_is_intact(line->data, line->length - 1));
            for (size_t offset = 0; offset < line->length - 1; offset++)
                assert_true(line->data[offset] >= ' ' && line->data[offset] <= '~' &&
                            line->data[offset] != '<' && line->data[offset] != '>');
            assert_string_equal(
                json_get_string(json_parse(&arena, line->data, line->length), "name"),
                arena_printf(&arena, "%*s%s.", indent, "", parts[i][1]));
            arena_free(&arena);
            text_free(&record);
            text_free(&escaped);
        }
    }
}
