/* Parses machine code in hexadecimal, as disassemblers, debuggers and source code spell it. */
#pragma once

#include "lib/error.h"
#include "lib/text.h"

/*
 * Appends to `bytes` the code that the `length` characters of `text` spell. If `has_words`, a group
 * of exactly 8 digits is a little-endian 32-bit word, as objdump prints an AArch64 instruction;
 * every other group is bytes in memory order. Returns false with `error` set for invalid text.
 */
bool hex_parse_bytes(const char *text, size_t length, bool has_words, struct text *bytes,
                     struct error *error);

/* Spreadsheets separate columns with any of these. */
#define HEX_CSV_DELIMITERS ",;\t"

/* How to find the block in a line that has a comma. */
enum hex_layout {
    HEX_BYTES, /* the line has columns only if it cannot be a list of bytes */
    HEX_MIXED, /* the same, but "90,25" has columns too, as another line of its file does */
    HEX_CSV,   /* every line has columns */
};

/* Returns the layout of the .hex file whose content is `text`. */
enum hex_layout hex_detect_layout(const char *text);

/*
 * Returns the length of the part of `line` that holds its block. That ends at a comment, at the end
 * of the line, or at the end of the first column.
 */
size_t hex_get_block_length(const char *line, enum hex_layout layout);
