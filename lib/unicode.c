#include "lib/unicode.h"

#include "lib/libc.h"

static bool is_scalar_value(uint32_t code)
{
    return code <= 0x10ffff && (code < 0xd800 || code > 0xdfff);
}

uint32_t utf8_next(const char **string)
{
    static const uint32_t min_codes[] = {0, 0x80, 0x800, 0x10000};
    const uint8_t *bytes = (const uint8_t *)(*string)++;
    if (bytes[0] < 0x80)
        return bytes[0];
    if (bytes[0] < 0xc0 || bytes[0] >= 0xf8)
        return UNICODE_REPLACEMENT;
    unsigned trail_count = 1U + (bytes[0] >= 0xe0) + (bytes[0] >= 0xf0);
    uint32_t code = bytes[0] & (0x3fU >> trail_count);
    for (unsigned i = 1; i <= trail_count; i++) {
        if ((bytes[i] & 0xc0) != 0x80)
            return UNICODE_REPLACEMENT;
        code = code << 6 | (bytes[i] & 0x3fU);
    }
    if (code < min_codes[trail_count] || !is_scalar_value(code))
        return UNICODE_REPLACEMENT;
    *string += trail_count;
    return code;
}

size_t utf8_encode(char bytes[4], uint32_t code)
{
    static const uint8_t lead[] = {0, 0xc0, 0xe0, 0xf0};
    if (!is_scalar_value(code))
        code = UNICODE_REPLACEMENT;
    size_t trail_count = (size_t)(code >= 0x80) + (code >= 0x800) + (code >= 0x10000);
    for (size_t i = trail_count; i > 0; i--, code >>= 6)
        bytes[i] = (char)(0x80 | (code & 0x3f));
    bytes[0] = (char)(lead[trail_count] | code);
    return trail_count + 1;
}

void utf8_append(struct text *text, uint32_t code)
{
    char bytes[4];
    text_append(text, bytes, utf8_encode(bytes, code));
}

size_t unicode_columns(uint32_t code)
{
    return code >= 0x2e80 && code != UNICODE_REPLACEMENT ? 2 : 1;
}

size_t utf8_columns(const char *string)
{
    size_t count = 0;
    while (*string)
        count += unicode_columns((uint8_t)*string < 0x80 ? (uint8_t)*string++ : utf8_next(&string));
    return count;
}

uint32_t utf16_pair(uint32_t high, uint32_t low)
{
    if (high >> 10 != 0xd800 >> 10 || low >> 10 != 0xdc00 >> 10)
        return 0;
    return 0x10000 + ((high & 0x3ff) << 10 | (low & 0x3ff));
}

static uint32_t read_unit(const uint8_t *bytes, bool big_endian)
{
    return (uint32_t)bytes[!big_endian] << 8 | bytes[big_endian];
}

void utf16_append(struct text *text, const void *bytes, size_t size, bool big_endian)
{
    const uint8_t *units = bytes;
    for (size_t at = 0; at + 2 <= size; at += 2) {
        uint32_t code = read_unit(units + at, big_endian);
        uint32_t pair =
            at + 4 <= size ? utf16_pair(code, read_unit(units + at + 2, big_endian)) : 0;
        utf8_append(text, pair ? pair : code);
        at += pair ? 2 : 0;
    }
}

/* Files that were concatenated have a byte-order mark at the start of each. */
static void append_without_boms(struct text *text, const char *bytes, size_t size)
{
    static const char bom[] = {'\xef', '\xbb', '\xbf'};
    for (size_t start = 0, end; start < size; start = end) {
        while (size - start >= sizeof(bom) && memcmp(bytes + start, bom, sizeof(bom)) == 0)
            start += sizeof(bom);
        for (end = start; end < size && bytes[end] != '\n' && bytes[end] != '\r';)
            end++;
        end += end < size;
        text_append(text, bytes + start, end - start);
    }
}

void unicode_decode(struct text *text, const void *bytes, size_t size)
{
    const char *start = bytes;
    if (size >= 2 && (!memcmp(start, "\xff\xfe", 2) || !memcmp(start, "\xfe\xff", 2))) {
        struct text decoded = {};
        utf16_append(&decoded, start, size, start[0] == '\xfe');
        append_without_boms(text, decoded.data, decoded.length);
        text_free(&decoded);
    } else {
        append_without_boms(text, start, size);
    }
}
