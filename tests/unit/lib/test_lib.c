#include "lib/encode.h"
#include "lib/json.h"
#include "lib/parse.h"
#include "lib/unicode.h"
#include "tests/unit/support/unit.h"

#include <math.h>

TEST(test_crc_and_hash_match_published_values)
{
    assert_int_equal(crc32_add(0, "123456789", 9), 0xcbf43926);
    assert_int_equal(crc32_add(crc32_add(0, "1234", 4), "56789", 5), 0xcbf43926);
    assert_int_equal(hash_add(HASH_START, "foobar", 6), 0x85944171f73967e8);
}

TEST(test_base64_round_trips_any_bytes)
{
    struct arena arena = {};
    struct text text = {};
    base64_append(&text, "fooba", 5);
    assert_string_equal(text.data, "Zm9vYmE");
    uint64_t seed = 1;
    for (size_t size = 0, decoded_size; size < 100; size++) {
        uint8_t bytes[100];
        for (size_t i = 0; i < size; i++)
            bytes[i] = (uint8_t)random_next(&seed);
        text_truncate(&text, 0);
        base64_append(&text, bytes, size);
        assert_memory_equal(base64_decode(&arena, text.data, &decoded_size), bytes, size);
        assert_int_equal(decoded_size, size);
    }
    assert_null(base64_decode(&arena, "Zm9v!", &(size_t){}));
    text_free(&text);
    arena_free(&arena);
}

TEST(test_json_round_trips_any_string_and_number)
{
    uint64_t seed = 2;
    for (int i = 0; i < 2000; i++) {
        struct arena arena = {};
        struct text string = {};
        struct text out = {};
        for (int n = 0; n < 8; n++)
            utf8_append(&string, 1 + (uint32_t)(random_next(&seed) % (n % 2 ? 128 : 0x10ffff)));
        double number = (double)(int32_t)random_next(&seed) / 1000;
        json_open(&out, nullptr);
        json_put_string(&out, string.data, string.data);
        json_put_real(&out, "n", number);
        json_close(&out);
        for (size_t at = 0; at < out.length; at++)
            assert_in_range(out.data[at], 0x20, 0x7e);

        const struct json *object = json_parse(&arena, out.data, out.length);
        assert_string_equal(json_get_string(object, string.data), string.data);
        assert_true(fabs(json_get_real(object, "n") - number) < 1e-7);
        text_free(&string);
        text_free(&out);
        arena_free(&arena);
    }
}

TEST(test_json_put_flag_and_reals_write_members)
{
    struct text out = {};
    json_put_flag(&out, "a", true);
    json_put_flag(&out, "b", false);
    json_put_reals(&out, "c", (double[]){1, 2.5}, 2);
    assert_string_equal(out.data, "\"a\":true,\"c\":[1.0,2.5]");
    text_free(&out);
}

TEST(test_json_parse_rejects_malformed_text)
{
    static const char *const texts[] = {
        "",
        "{",
        "{\"a\"}",
        "{\"a\":1,}",
        "[1 2]",
        "\"\\u12\"",
        "\"\\u0000\"",
        "\"a\nb\"",
        "{}x",
        "tru",
        "-",
        "\"\\",
        "[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[",
    };
    struct arena arena = {};
    for (size_t i = 0; i < ARRAY_SIZE(texts); i++)
        assert_null(json_parse(&arena, texts[i], strlen(texts[i])));
    arena_free(&arena);
}

TEST(test_parse_size_accepts_units_and_rejects_overflow)
{
    uint64_t value;
    assert_true(parse_size("16k", &value) && value == 16384);
    assert_true(parse_size("2MiB", &value) && value == 2 * MiB);
    assert_true(parse_size("0x10G", &value) && value == 16 * GiB);
    assert_false(parse_size("18446744073709551616", &value));
    assert_false(parse_size("17179869184G", &value));
    assert_false(parse_size("1.5K", &value));
    assert_false(parse_size("", &value));
}

TEST(test_glob_match_ignores_case)
{
    assert_true(glob_match("memory/*", "Memory/latency"));
    assert_true(glob_match("*a?e*y", "latency"));
    assert_false(glob_match("memory/*", "memory"));
    assert_false(glob_match("?", ""));
}

TEST(test_text_add_printable_escapes_control_codes)
{
    struct text text = {};
    text_add_printable(&text, "a\033[2J\n\xc2\x9b\xc3\xa9\xff");
    assert_string_equal(text.data, "a\\x1b[2J \\x9b\xc3\xa9\xef\xbf\xbd");
    text_free(&text);
}
