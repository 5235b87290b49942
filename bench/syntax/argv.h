/* Splits text into arguments with shell-like quoting. A backslash is an ordinary character. */
#pragma once

#include "lib/arena.h"
#include "lib/error.h"
#include "lib/text.h"

struct argv {
    const char *source; /* the file name, or null for a command line */
    const char **items;
    unsigned *line_numbers;
    size_t count;
};

/*
 * Splits the `size` bytes of file `source`, in UTF-8 or UTF-16, into `argv`, allocating from
 * `arena`. A # at the start of an argument comments out the rest of the line. Returns false with
 * `error` set for binary data or an unclosed quote.
 */
bool argv_split(struct arena *arena, const char *source, const void *bytes, size_t size,
                struct argv *argv, struct error *error);

/* Appends `word` to `out`, quoted for argv_split(), followed by `separator`. */
void argv_append_quoted(struct text *out, const char *word, char separator);
