/* Bounds-checked access to firmware tables, which are unaligned and may be truncated. */
#pragma once

#include "lib/base.h"

struct bytes {
    const uint8_t *data;
    size_t size;
};

/*
 * Returns the little-endian integer of `width` bytes at `offset`, or 0 if any byte is out of range.
 */
static inline uint64_t bytes_read_le(struct bytes bytes, size_t offset, size_t width)
{
    uint64_t value = 0;
    if (offset <= bytes.size && width <= bytes.size - offset)
        while (width-- > 0)
            value = value << 8 | bytes.data[offset + width];
    return value;
}

/* Returns the `size` bytes at `offset`, clipped to the end of `bytes`. */
static inline struct bytes bytes_slice(struct bytes bytes, size_t offset, size_t size)
{
    if (!bytes.data || offset >= bytes.size)
        return (struct bytes){};
    return (struct bytes){bytes.data + offset, MIN(size, bytes.size - offset)};
}
