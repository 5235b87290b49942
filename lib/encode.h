/* Checksums, hashing and base64. */
#pragma once

#include "lib/arena.h"
#include "lib/text.h"

/* Returns `crc` updated with `size` bytes, as zlib's crc32() does. The initial value is 0. */
uint32_t crc32_add(uint32_t crc, const void *bytes, size_t size);

#define HASH_START UINT64_C(0xcbf29ce484222325)

/* Returns the 64-bit FNV-1a `hash` updated with `size` bytes. The initial value is HASH_START. */
uint64_t hash_add(uint64_t hash, const void *bytes, size_t size);

/* Appends `size` bytes to `text` as RFC 4648 base64, without padding. */
void base64_append(struct text *text, const void *bytes, size_t size);

/*
 * Decodes the unpadded base64 `string` into `arena` and sets `size`. Returns null if it is
 * malformed.
 */
uint8_t *base64_decode(struct arena *arena, const char *string, size_t *size);
