/* Writes the source of one region of a listing. */
#pragma once

#include "host/compiler/pasted/regions.h"

/*
 * Appends to `out` a kernel whose body is `region`, with the listing's other stages, and with the
 * functions and data that it or the text `setup` refers to. Line directives name the source.
 */
void excerpt_write(const struct listing *listing, const struct code_region *region,
                   const char *setup, struct text *out);

/* Appends a directive that makes the next line of `out` line `line_number` of the file `name`. */
void excerpt_add_line_directive(const struct listing *listing, const char *name, size_t line_number,
                                struct text *out);
