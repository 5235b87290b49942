/* Escapes a record, so that it is safe on a terminal or inside an HTML page. */
#pragma once

#include "lib/text.h"

/*
 * If the intact record at `line` contains a byte above '~', or '<' or '>' if `is_html`, appends an
 * equivalent record without them to `out`, with a new checksum and a newline, and returns true.
 */
bool escape_record(const char *line, size_t length, bool is_html, struct text *out);
