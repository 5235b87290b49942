/* UTF-8, and conversion from the UTF-16 of firmware strings and of files saved by Notepad. */
#pragma once

#include "lib/text.h"

#define UNICODE_REPLACEMENT 0xfffd

/* Decodes one code point and advances `string`. Returns UNICODE_REPLACEMENT for an invalid byte. */
uint32_t utf8_next(const char **string);

/* Encodes `code`, or U+FFFD if it is invalid, into `bytes`. Returns the number of bytes. */
size_t utf8_encode(char bytes[4], uint32_t code);

/* Appends the UTF-8 encoding of `code` to `text`. */
void utf8_append(struct text *text, uint32_t code);

/* Returns the width of the printable `string` in terminal columns. */
size_t utf8_columns(const char *string);

/* Returns the width of `code` in terminal columns: 2 from the East Asian blocks on, otherwise 1. */
size_t unicode_columns(uint32_t code);

/* Returns the code point of the surrogates `high` and `low`, or 0 if they are not a pair. */
uint32_t utf16_pair(uint32_t high, uint32_t low);

/* Converts `size` bytes of UTF-16 to UTF-8 and appends them to `text`. */
void utf16_append(struct text *text, const void *bytes, size_t size, bool big_endian);

/*
 * Appends the `size` bytes of a file to `text` as UTF-8. The file is UTF-16 if it starts with that
 * byte-order mark. Drops every byte-order mark at the start of a line.
 */
void unicode_decode(struct text *text, const void *bytes, size_t size);
