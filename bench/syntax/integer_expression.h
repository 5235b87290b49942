/* Evaluates exact 64-bit integer expressions over a kernel's parameters. */
#pragma once

#include "lib/error.h"

struct binding {
    const char *name;
    int64_t value;
    const char *word; /* if not null, the value is this word, and `value` is its hash */
};

/*
 * Evaluates `text` into `*value`. It may contain numbers (with K, M or G), the names in `bindings`,
 * + - * / % and parentheses. Returns false with `error` set on a syntax error, an unknown name,
 * overflow or division by zero.
 */
bool expression_evaluate(const char *text, const struct binding *bindings, size_t binding_count,
                         int64_t *value, struct error *error);

/* Skips blanks at `*cursor`. Consumes and returns the next character if it is in `set`, else 0. */
char expression_accept_char(const char **cursor, const char *set);
