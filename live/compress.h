/*
 * LZ77 compression to printable ASCII. Most characters are literals, \XX encodes any byte, and
 * ^XXXX copies earlier text or part of a dictionary that both ends have.
 */
#pragma once

#include "lib/text.h"

/* Characters that compressed text never contains. ssh and ipmitool use ~ as their escape. */
#define COMPRESS_RESERVED "`|$~"

/* Compresses the `size` bytes at `bytes` with `dictionary`, and appends the result to `out`. */
void compress_text(const char *dictionary, const char *bytes, size_t size, struct text *out);

/*
 * Decompresses the `size` bytes at `compressed` with `dictionary`, and appends the result to `out`.
 * Returns false if the input is malformed or the result exceeds `limit` bytes.
 */
bool decompress_text(const char *dictionary, const char *compressed, size_t size, size_t limit,
                     struct text *out);

/* Appends `size` incompressible `bytes` to `out`, as two unreserved characters for each 13 bits. */
void base91_append(struct text *out, const char *bytes, size_t size);

/* Reverses base91_append() for the `size` bytes at `encoded`. Returns false if they are malformed.
 */
bool base91_decode(const char *encoded, size_t size, struct text *out);
