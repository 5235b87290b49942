/* Word wrapping for terminals and firmware consoles. */
#pragma once

#include "lib/text.h"

/* Columns that every terminal and UEFI text mode has. */
#define TERMINAL_WIDTH 80

/*
 * Appends the printable UTF-8 `string` to `out` as lines of fewer than `width` columns, each ending
 * in a newline. Every line but the first is indented by `indent` spaces.
 */
void text_wrap(struct text *out, size_t width, size_t indent, const char *string);

/* Like text_wrap(), for the first 2,047 bytes of formatted text. Escapes control characters. */
void text_wrap_printf(struct text *out, size_t width, size_t indent, const char *format, ...)
    PRINTF(4);
