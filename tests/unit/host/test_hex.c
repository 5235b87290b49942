/* Tests the spellings of hexadecimal machine code, and the columns of a file of blocks. */
#include "host/compiler/block/hex.h"
#include "host/os/scoped.h"
#include "tests/unit/support/unit.h"

static void assert_parses(const char *text, bool has_words, const char *expected, size_t size)
{
    SCOPED_TEXT bytes = {};
    struct error error;
    if (!hex_parse_bytes(text, strlen(text), has_words, &bytes, &error))
        fail_msg("%s: %s", text, error.message);
    assert_int_equal(bytes.length, size);
    assert_memory_equal(bytes.data, expected, size);
}

TEST(test_hex_parse_bytes_accepts_common_spellings)
{
    static const char *const spellings[] = {
        "480fafc0",
        " 48 0F AF C0\r\n",
        "0x480FAFC0",
        "{0x48, 0xf, 0XAF, 0xc0}",
        "\"\\x48\\x0f\\xaf\\xc0\"",
        "[0x48,0x0f,0xaf,0xc0]",
    };
    for (size_t i = 0; i < ARRAY_SIZE(spellings); i++)
        assert_parses(spellings[i], false, "\x48\x0f\xaf\xc0", 4);
}

TEST(test_hex_parse_bytes_reads_eight_digits_as_a_word)
{
    assert_parses("8b010000", true, "\x00\x00\x01\x8b", 4);
    assert_parses("0x8b010000", true, "\x00\x00\x01\x8b", 4);
    assert_parses("00 00 01 8b", true, "\x00\x00\x01\x8b", 4);
    assert_parses("0000018b1f2003d5", true, "\x00\x00\x01\x8b\x1f\x20\x03\xd5", 8);
}

TEST(test_hex_parse_bytes_rejects_other_text)
{
    static const char *const cases[][2] = {
        {"480", "odd number"}, {"4 8", "odd number"}, {"0x", "column 3"},
        {"48 zz", "column 4"}, {"48g0", "column 3"},  {"48\\", "column 3"},
    };
    for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
        SCOPED_TEXT bytes = {};
        struct error error;
        assert_false(hex_parse_bytes(cases[i][0], strlen(cases[i][0]), false, &bytes, &error));
        assert_mentions(error.message, cases[i][1]);
    }
}

TEST(test_hex_parse_bytes_round_trips_random_bytes)
{
    static const char *const formats[] = {"%02x", "%02X ", "0x%x,", "\\x%02x"};
    uint64_t seed = 1;
    for (size_t round = 0; round < 200; round++) {
        SCOPED_TEXT text = {};
        char expected[32];
        size_t size = 1 + round % sizeof(expected);
        for (size_t i = 0; i < size; i++) {
            seed = seed * 6364136223846793005 + 1442695040888963407;
            expected[i] = (char)(seed >> 56);
            text_printf(&text, formats[round / 50], (unsigned)(seed >> 56));
        }
        assert_parses(text.data, false, expected, size);
    }
}

TEST(test_hex_get_block_length_separates_columns_from_lists)
{
    static const struct {
        const char *line;
        enum hex_layout layout;
        size_t expected;
    } cases[] = {
        {"4801c0,100.000000\n90", HEX_BYTES, 6},
        {"4801c0,25", HEX_BYTES, 6},
        {"4801c0;25", HEX_CSV, 6},
        {"\t90\t25", HEX_CSV, 3},
        {",25", HEX_BYTES, 0},
        {"48,01,c0 # add", HEX_BYTES, 9},
        {"0x66,0x90 // nop", HEX_MIXED, 10},
        {"66,90", HEX_BYTES, 5},
        {"66,90", HEX_MIXED, 2},
        {"91000400,91000400", HEX_MIXED, 17},
        {"\"48,01,c0\",clang", HEX_CSV, 10},
    };
    for (size_t i = 0; i < ARRAY_SIZE(cases); i++)
        assert_int_equal(hex_get_block_length(cases[i].line, cases[i].layout), cases[i].expected);
    assert_int_equal(hex_detect_layout("66,90\n48,01,c0\n"), HEX_BYTES);
    assert_int_equal(hex_detect_layout("90,25\n4801c0,100\n"), HEX_MIXED);
}
