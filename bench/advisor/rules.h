/* The advisor's rules, and the parser of rule files. */
#pragma once

#include "bench/job/job.h"
#include "bench/syntax/statement_parser.h"

/* The maximum number of the user's rules and lets together. */
#define MAX_RULES 500

/*
 * A name in the rules' formulas. The parser points the `text` of each name node at the `text` of
 * its symbol, so that evaluation needs no search.
 */
struct rule_symbol {
    size_t index;             /* of the let, or else in the rules' `inputs` */
    bool is_let;              /* otherwise it is an input, which a result may have */
    const char *not_measured; /* the reason for an input that the result lacks */
    char text[];
};

/* Returns the symbol of `name`, which must be the `text` of a name node in a rule's formula. */
static inline const struct rule_symbol *rules_get_symbol(const char *name)
{
    return (const struct rule_symbol *)(name - offsetof(struct rule_symbol, text));
}

struct formula_list {
    const struct formula **items;
    size_t count;
};

/* A `rule` or `hint` block. Each list has the arguments of the lines with one keyword. */
struct rule {
    const char *verdict;            /* null for a hint */
    struct formula_list conditions; /* `when` */
    struct formula_list caveats;    /* `doubt`: the verdict is uncertain unless all are false */
    /* `show`, `try`, `run` and `needs` */
    struct string_list figures, suggestions, next_runs, requirements;
    const char *location;
    bool is_builtin;
};

/* A named value: that of the first of `alternatives` that can be evaluated. */
struct let {
    const char *name; /* the `text` of its symbol */
    struct formula_list alternatives;
};

/* The built-in rules and lets come first in their arrays. The user's take precedence. */
struct rules {
    struct rule *rules;
    size_t rule_count, builtin_count;
    struct let *lets;
    size_t let_count, builtin_let_count;
    struct string_list inputs; /* the `text` of each symbol that is no let */
};

/* Returns the built-in rules, allocated from `arena`. */
struct rules *rules_create(struct arena *arena);

/* Appends the rules in `text` to `rules`. Fails on a syntax error, naming the file `source`. */
bool rules_parse(struct rules *rules, struct arena *arena, const char *source, const char *text,
                 struct error *error);

/* Implements --rules: adds the file at `path` to the rules of `job`, and enables advice. */
bool rules_add_file(struct job *job, const char *path, struct error *error);
