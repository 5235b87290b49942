/* A growable byte string that is always NUL-terminated. */
#pragma once

#include "lib/base.h"

/* Zero-initialize it. `data` is null until the first append; `length` excludes the NUL. */
struct text {
    char *data;
    size_t length, capacity;
};

/* Returns the content of `text` as a C string, never null. */
const char *text_string(const struct text *text);

/* Appends the `size` bytes at `bytes` to `text`. */
void text_append(struct text *text, const void *bytes, size_t size);

/* Appends the C string `string` to `text`. */
void text_add(struct text *text, const char *string);

/* Appends `count` copies of `character` to `text`. */
void text_repeat(struct text *text, char character, size_t count);

/* Appends formatted output to `text`. */
void text_printf(struct text *text, const char *format, ...) PRINTF(2);

/* Shortens `text` to at most `length` bytes, and keeps its buffer. */
void text_truncate(struct text *text, size_t length);

/* Frees the buffer of `text`, which is then empty and can be reused. */
void text_free(struct text *text);

/*
 * Appends the untrusted `string` in a form that is safe for a terminal: tabs and line ends become
 * spaces, other control characters become \xNN, and invalid UTF-8 becomes U+FFFD.
 */
void text_add_printable(struct text *text, const char *string);

/* Appends `size` with the largest binary suffix that divides it, such as 48K, 2M or 100. */
void text_add_size(struct text *text, int64_t size);
