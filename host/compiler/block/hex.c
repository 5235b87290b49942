#include "host/compiler/block/hex.h"

#include <ctype.h>
#include <string.h>

#define SEPARATORS " \t\r\n,;\"'[]{}"
#define WORD_DIGITS 8
#define MAX_QUOTED 24

static uint8_t get_digit_value(char digit)
{
    return (uint8_t)(isdigit((unsigned char)digit) ? digit - '0' : (digit | ' ') - 'a' + 10);
}

static void append_group(const char *digits, size_t count, bool is_word, struct text *bytes)
{
    for (size_t i = 0; i < count; i += 2) {
        const char *pair = digits + (is_word ? count - 2 - i : i);
        uint8_t byte = get_digit_value(pair[0]);
        if (count > 1)
            byte = (uint8_t)(byte << 4 | get_digit_value(pair[1]));
        text_append(bytes, &byte, 1);
    }
}

static bool has_prefix(const char *cursor, const char *end)
{
    return end - cursor >= 2 && (*cursor == '0' || *cursor == '\\') && (cursor[1] | ' ') == 'x';
}

static bool is_separator(char character)
{
    return character && strchr(SEPARATORS, character);
}

bool hex_parse_bytes(const char *text, size_t length, bool has_words, struct text *bytes,
                     struct error *error)
{
    for (const char *cursor = text, *end = text + length; cursor < end;) {
        if (is_separator(*cursor)) {
            cursor++;
            continue;
        }
        const char *start = cursor, *digits = cursor + (has_prefix(cursor, end) ? 2 : 0);
        for (cursor = digits; cursor < end && isxdigit((unsigned char)*cursor);)
            cursor++;
        size_t count = (size_t)(cursor - digits);
        if (count == 0 || (cursor < end && !is_separator(*cursor) && *cursor != '\\'))
            return fail(error, "expected a hexadecimal digit at column %zu",
                        (size_t)(cursor - text) + 1);
        /* A prefix marks one digit as a whole byte, as in 0xf. */
        if (count % 2 && (count > 1 || digits == start))
            return fail(error, "'%.*s%s' has an odd number of digits", (int)MIN(count, MAX_QUOTED),
                        digits, count > MAX_QUOTED ? "..." : "");
        append_group(digits, count, has_words && count == WORD_DIGITS, bytes);
    }
    return true;
}

static size_t get_length_before_comment(const char *line)
{
    size_t length = 0;
    while (!strchr("\n#", line[length]) && strncmp(line + length, "//", 2) != 0)
        length++;
    return length;
}

static size_t get_first_column_length(const char *line, size_t length, enum hex_layout layout)
{
    const char *delimiters = layout == HEX_CSV ? HEX_CSV_DELIMITERS : ",";
    size_t end = MIN(strspn(line, " \t"), length);
    for (bool is_quoted = false; end < length && (is_quoted || !strchr(delimiters, line[end]));
         end++)
        is_quoted ^= line[end] == '"';
    return end;
}

static size_t count_digits(const char *text, size_t length)
{
    size_t count = 0;
    for (size_t i = 0; i < length; i++)
        count += isxdigit((unsigned char)text[i]) != 0;
    return count;
}

/* Returns whether the `length` characters of `line` are a block and columns of decimal numbers. */
static bool has_columns(const char *line, size_t length, enum hex_layout layout)
{
    size_t first = get_first_column_length(line, length, layout);
    if (layout == HEX_CSV || first == length)
        return layout == HEX_CSV;
    const char *rest = line + first + 1;
    size_t rest_length = length - first - 1;
    if (strspn(rest, "0123456789.,+-eE \t\r") < rest_length)
        return false;
    if (memchr(rest, '.', rest_length))
        return true;
    size_t second = get_first_column_length(rest, rest_length, layout);
    if (strspn(rest, "0123456789, \t\r") < rest_length || memchr(line, 'x', first))
        return false;
    /* The items of a list of bytes or words have equal lengths. */
    size_t digit_count = count_digits(line, first);
    bool is_list = digit_count == count_digits(rest, second) &&
                   (digit_count == 2 || digit_count == WORD_DIGITS);
    return !is_list || (layout == HEX_MIXED && second == rest_length && digit_count == 2);
}

enum hex_layout hex_detect_layout(const char *text)
{
    for (const char *line = text; *line; line += *line == '\n') {
        if (has_columns(line, get_length_before_comment(line), HEX_BYTES))
            return HEX_MIXED;
        line += strcspn(line, "\n");
    }
    return HEX_BYTES;
}

size_t hex_get_block_length(const char *line, enum hex_layout layout)
{
    size_t length = get_length_before_comment(line);
    return has_columns(line, length, layout) ? get_first_column_length(line, length, layout)
                                             : length;
}
