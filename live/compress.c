#include "live/compress.h"

#include "lib/libc.h"

#define COPY_MARK '^'
#define COPY_DIGITS 4
#define COPY_DISTANCE GENMASK(23, 9) /* minus 1 */
#define COPY_LENGTH GENMASK(8, 0)    /* minus MIN_MATCH */
#define BYTE_MARK '\\'
#define BYTE_DIGITS 2

#define MIN_MATCH (COPY_DIGITS + 2)
#define MAX_MATCH (MIN_MATCH + FIELD_GET(COPY_LENGTH, COPY_LENGTH))
#define MAX_DISTANCE (1 + FIELD_GET(COPY_DISTANCE, COPY_DISTANCE))

/* The digits are the 64 characters that start at this one. */
#define ZERO_DIGIT '0'
#define DIGIT_BITS 6
/* Replaces the digit '`', which is reserved. */
#define BACKTICK_SUBSTITUTE 'p'

#define TABLE_BITS 11

static void put_code(struct text *out, char mark, uint64_t number, size_t digits)
{
    char code[1 + COPY_DIGITS] = {mark};
    for (size_t i = digits; i > 0; i--, number >>= DIGIT_BITS) {
        code[i] = (char)(ZERO_DIGIT + number % BIT(DIGIT_BITS));
        if (code[i] == '`')
            code[i] = BACKTICK_SUBSTITUTE;
    }
    text_append(out, code, 1 + digits);
}

static bool get_code(const char **at, const char *end, size_t digits, uint64_t *number)
{
    for (*number = 0; digits > 0; digits--, ++*at) {
        if (*at == end || **at < ZERO_DIGIT || **at > BACKTICK_SUBSTITUTE)
            return false;
        int digit = (**at == BACKTICK_SUBSTITUTE ? '`' : **at) - ZERO_DIGIT;
        *number = *number << DIGIT_BITS | (uint64_t)digit;
    }
    return true;
}

static void put_literal(struct text *out, char byte)
{
    if (byte >= ' ' && byte < '~' && byte != COPY_MARK && byte != BYTE_MARK &&
        !strchr(COMPRESS_RESERVED, byte))
        text_append(out, &byte, 1);
    else
        put_code(out, BYTE_MARK, (uint8_t)byte, BYTE_DIGITS);
}

/* Returns the hash table index for the MIN_MATCH bytes at `at`. Reads 8 bytes. */
static size_t hash_prefix(const char *at)
{
    uint64_t bytes;
    __builtin_memcpy(&bytes, at, sizeof(bytes));
    return (bytes << (64 - 8 * MIN_MATCH)) * UINT64_C(0x9e3779b97f4a7c15) >> (64 - TABLE_BITS);
}

void compress_text(const char *dictionary, const char *bytes, size_t size, struct text *out)
{
    struct text window = {};
    text_add(&window, dictionary);
    size_t at = window.length, end = at + size, indexed = 0;
    text_append(&window, bytes, size);
    text_repeat(&window, 0, sizeof(uint64_t));

    uint32_t latest[BIT(TABLE_BITS)] = {};
    while (at < end) {
        for (; indexed < at; indexed++)
            latest[hash_prefix(window.data + indexed)] = (uint32_t)indexed;
        size_t from = latest[hash_prefix(window.data + at)], length = 0;
        size_t max_length = from < at && at - from <= MAX_DISTANCE ? MIN(MAX_MATCH, end - at) : 0;
        while (length < max_length && window.data[from + length] == window.data[at + length])
            length++;
        if (length < MIN_MATCH) {
            put_literal(out, window.data[at++]);
            continue;
        }
        uint64_t code = FIELD_PREP(COPY_DISTANCE, at - from - 1);
        put_code(out, COPY_MARK, code | FIELD_PREP(COPY_LENGTH, length - MIN_MATCH), COPY_DIGITS);
        at += length;
    }
    text_free(&window);
}

/* Copies byte by byte, because the source may overlap the destination. */
static bool copy_match(struct text *window, uint64_t code)
{
    size_t distance = 1 + FIELD_GET(COPY_DISTANCE, code), at = window->length;
    if (distance > at)
        return false;
    text_repeat(window, 0, MIN_MATCH + FIELD_GET(COPY_LENGTH, code));
    for (; at < window->length; at++)
        window->data[at] = window->data[at - distance];
    return true;
}

bool decompress_text(const char *dictionary, const char *compressed, size_t size, size_t limit,
                     struct text *out)
{
    struct text window = {};
    text_add(&window, dictionary);
    size_t start = window.length;
    bool valid = true;
    for (const char *end = compressed + size; valid && compressed < end;) {
        char mark = *compressed++;
        uint64_t code = (uint8_t)mark;
        if (mark == COPY_MARK) {
            valid = get_code(&compressed, end, COPY_DIGITS, &code) && copy_match(&window, code);
        } else {
            valid = mark != BYTE_MARK || get_code(&compressed, end, BYTE_DIGITS, &code);
            text_append(&window, &(uint8_t){(uint8_t)code}, 1);
        }
        valid &= window.length - start <= limit;
    }
    if (valid)
        text_append(out, text_string(&window) + start, window.length - start);
    text_free(&window);
    return valid;
}

#define PAIR_BITS 13

static const char base91_digits[] =
    " !\"#%&'()*+,-./0123456789:;<=>?@ABCDEFGHIJKLMNOPQRSTUVWXYZ[\\]^_"
    "abcdefghijklmnopqrstuvwxyz{}";
constexpr unsigned BASE = sizeof(base91_digits) - 1;
static_assert(BASE == 91);

/* A set bit follows the last byte, since the padding can be longer than a byte. */
void base91_append(struct text *out, const char *bytes, size_t size)
{
    uint32_t bits = 0;
    int bit_count = 0;
    for (size_t i = 0; i <= size; i++) {
        bits |= (i < size ? (uint8_t)bytes[i] : 1U) << bit_count;
        bit_count += i < size ? 8 : 1;
        for (; bit_count >= (i < size ? PAIR_BITS : 1);
             bit_count -= PAIR_BITS, bits >>= PAIR_BITS) {
            uint32_t pair = bits % BIT(PAIR_BITS);
            text_append(out, (char[]){base91_digits[pair % BASE], base91_digits[pair / BASE]}, 2);
        }
    }
}

bool base91_decode(const char *encoded, size_t size, struct text *out)
{
    uint16_t values[256];
    memset(values, 0xff, sizeof(values));
    for (uint16_t i = 0; i < BASE; i++)
        values[(uint8_t)base91_digits[i]] = i;
    uint32_t bits = 0;
    int bit_count = 0;
    for (size_t i = 0; i + 1 < size; i += 2) {
        uint32_t pair = values[(uint8_t)encoded[i]] + BASE * values[(uint8_t)encoded[i + 1]];
        bool is_last = i + 2 == size;
        if (pair >= BIT(PAIR_BITS) || (is_last && pair == 0))
            return false;
        bits |= pair << bit_count;
        bit_count += is_last ? 31 - __builtin_clz(pair) : PAIR_BITS;
        for (; bit_count >= 8; bit_count -= 8, bits >>= 8)
            text_repeat(out, (char)bits, 1);
    }
    return size > 0 && size % 2 == 0 && bit_count == 0;
}
