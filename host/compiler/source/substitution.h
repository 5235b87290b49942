/* Replaces the names of parameters in a source's text, before any tool reads it. */
#pragma once

#include "host/compiler/source/source.h"

struct substitution {
    const char *name, *text;
    bool is_number; /* otherwise `text` is a word */
};

/*
 * Returns true if `source` has the identifier `name` outside its comments, strings and declarations
 * of parameters.
 */
bool substitution_has_name(struct compiler *compiler, const struct source *source,
                           const char *name);

/*
 * Returns a copy of `source` in which each such use of one of the `count` `substitutions` is its
 * text. In a conditional, a comparison of the name with a word becomes a comparison of numbers.
 */
const struct source *substitution_apply(struct compiler *compiler, const struct source *source,
                                        const struct substitution *substitutions, size_t count);
