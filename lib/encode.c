#include "lib/encode.h"

#include "lib/libc.h"

#define CRC_POLYNOMIAL 0xedb88320U

#define CRC_STRIDE 16

/* Slicing-by-16 table: row N holds the CRC contribution of a byte that N more bytes follow. */
static uint32_t crc_table[CRC_STRIDE][256];

static void fill_crc_table(void)
{
    for (uint32_t byte = 0; byte < 256; byte++) {
        uint32_t crc = byte;
        for (unsigned bit = 0; bit < 8 * CRC_STRIDE; bit++) {
            crc = crc >> 1 ^ (crc & 1 ? CRC_POLYNOMIAL : 0);
            if (bit % 8 == 7)
                crc_table[bit / 8][byte] = crc;
        }
    }
}

uint32_t crc32_add(uint32_t crc, const void *bytes, size_t size)
{
    const uint8_t *at = bytes;
    if (!crc_table[CRC_STRIDE - 1][255])
        fill_crc_table();
    for (crc = ~crc; size >= CRC_STRIDE; at += CRC_STRIDE, size -= CRC_STRIDE) {
        /* The later bytes come first, because they do not depend on the previous stride's CRC. */
        uint32_t sum = 0;
#pragma GCC unroll 16
        for (unsigned i = CRC_STRIDE; i-- > 0;)
            sum ^= crc_table[CRC_STRIDE - 1 - i][(uint8_t)(at[i] ^ (i < 4 ? crc >> 8 * i : 0))];
        crc = sum;
    }
    for (; size > 0; at++, size--)
        crc = crc >> 8 ^ crc_table[0][(crc ^ *at) & 0xff];
    return ~crc;
}

uint64_t hash_add(uint64_t hash, const void *bytes, size_t size)
{
    for (const uint8_t *at = bytes; size > 0; at++, size--)
        hash = (hash ^ *at) * UINT64_C(0x100000001b3);
    return hash;
}

static const char alphabet[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";

void base64_append(struct text *text, const void *bytes, size_t size)
{
    const uint8_t *at = bytes;
    size_t start = text->length;
    text_repeat(text, 0, (size + 2) / 3 * 4);
    for (char *out = text->data + start; size > 0; at += 3, out += 4) {
        uint32_t group =
            (uint32_t)at[0] << 16 | (size > 1 ? (uint32_t)at[1] << 8 : 0) | (size > 2 ? at[2] : 0);
#pragma GCC unroll 4
        for (size_t i = 0; i < 4; i++)
            out[i] = alphabet[group >> (18 - 6 * i) & 63];
        if (size < 3) {
            text_truncate(text, text->length - (3 - size));
            return;
        }
        size -= 3;
    }
}

/* The inverse of `alphabet`, plus 1. Any other character has 0. */
static uint8_t digit_values[256];

uint8_t *base64_decode(struct arena *arena, const char *string, size_t *size)
{
    for (uint8_t i = 0; !digit_values['/']; i++)
        digit_values[(uint8_t)alphabet[i]] = i + 1;
    size_t length = strlen(string);
    uint8_t *bytes = arena_alloc(arena, length / 4 * 3 + 3), *out = bytes;
    *size = length * 3 / 4;
    for (size_t done = 0; done < length; done += 4, out += 3) {
        uint32_t group = 0;
#pragma GCC unroll 4
        for (size_t i = 0; i < 4; i++) {
            uint32_t value = done + i < length ? digit_values[(uint8_t)string[done + i]] : 1;
            if (value == 0)
                return nullptr;
            group = group << 6 | (value - 1);
        }
        out[0] = (uint8_t)(group >> 16);
        out[1] = (uint8_t)(group >> 8);
        out[2] = (uint8_t)group;
    }
    return length % 4 == 1 ? nullptr : bytes;
}
