/* A hash over a buffer, in cycles per byte: barecount run examples/hash.c -p size=64..64K*4 */
#include <barecount.h>

BC_ABOUT("64-bit FNV-1a");
BC_PARAM(size, "4K");
BC_BUFFER(uint8_t, text, "size", "64");
BC_WORK("size", "byte");

static uint64_t fnv1a(const uint8_t *bytes, size_t count)
{
    uint64_t hash = 0xcbf29ce484222325;
    for (size_t i = 0; i < count; i++)
        hash = (hash ^ bytes[i]) * 0x100000001b3;
    return hash;
}

void bc_once(void)
{
    for (int64_t i = 0; i < size; i++)
        text[i] = (uint8_t)(i * 131);
}

void bc_body(void)
{
    BC_KEEP(fnv1a(text, (size_t)size));
}

bool bc_check(void)
{
    return fnv1a((const uint8_t *)"foobar", 6) == 0x85944171f73967e8;
}
