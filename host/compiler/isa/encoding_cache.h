/*
 * Remembers how the assembler encoded plain x86-64 instructions in Intel syntax, so that a session
 * need not start it for each request. An entry also serves statements that differ only in an
 * immediate or a displacement of the same width.
 */
#pragma once

#include "lib/text.h"

/*
 * Records that the assembler encoded the statements of `text` as the `size` `bytes`, without a
 * relocation or a warning. Records nothing unless each statement is exactly one instruction.
 */
void encoding_cache_add(const char *text, const uint8_t *bytes, size_t size);

/* Appends the encoding of `text` to `bytes`. Returns false if a statement is not in the cache. */
bool encoding_cache_find(const char *text, struct text *bytes);
