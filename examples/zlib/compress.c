/*
 * A routine from a library. See docs/libraries.md.
 *
 *     barecount run examples/zlib/compress.c -l z
 */
#include <barecount.h>
#include <string.h>
#include <zlib.h>

BC_ABOUT("zlib's compress2() on text");
BC_PARAM(size, "4K,64K");
BC_BUFFER(uint8_t, text, "size", "64");
BC_BUFFER(uint8_t, packed, "size * 2 + 64", "64");
BC_BUFFER(uint8_t, unpacked, "size", "64");
BC_WORK("size", "byte");
BC_OUTPUT(packed_size, "byte");

void bc_once(void)
{
    uint32_t state = 1;
    for (int64_t i = 0; i < size; i++) {
        state = state * 1664525 + 1013904223;
        text[i] = (uint8_t)"eeee ttaaoin shr"[state >> 28];
    }
}

void bc_body(void)
{
    uLongf length = (uLongf)size * 2 + 64;
    compress2(packed, &length, text, (uLong)size, Z_BEST_SPEED);
    packed_size = length;
}

bool bc_check(void)
{
    uLongf length = (uLongf)size;
    return uncompress(unpacked, &length, packed, packed_size) == Z_OK &&
           memcmp(unpacked, text, (size_t)size) == 0;
}
