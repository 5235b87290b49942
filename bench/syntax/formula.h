/*
 * Parses and evaluates formulas over real numbers, in the syntax of the vendors' metrics. The
 * operators, from lowest to highest precedence:
 *
 *     A if C else B      | (or)      ^      & (and)      not      < <= > >= == !=
 *     + -      * / %      unary - and !
 *
 * An operand is a number (2.5, 1e9, 0x10, 48K), a name, a "string", a call or a formula in
 * parentheses. A string serves as a name. A name has letters, digits, _ . : # @, any character
 * after a backslash, and any characters between two @. min, max, abs and d_ratio (0 if the divisor
 * is 0) are built in. A truth value is 1 or 0.
 */
#pragma once

#include "bench/record/quantity.h"
#include "lib/error.h"

#define FORMULA_MAX_DEPTH 100

enum formula_kind { FORMULA_NUMBER, FORMULA_NAME, FORMULA_STRING, FORMULA_CALL, FORMULA_OPERATOR };

struct formula {
    enum formula_kind kind;
    const char *text; /* without backslashes or quotes; for an operator, its canonical token */
    double number;
    /* A linked list of arguments or operands. The operands of "A if C else B" are C, A and B. */
    struct formula *operands, *next;
    size_t operand_count;
    unsigned depth;
};

/* Parses all of `text` into a tree in `arena`. Returns null with `error` set on a syntax error. */
const struct formula *formula_parse(struct arena *arena, const char *text, struct error *error);

/* Resolves names and calls. Either function returns a quantity with a reason if it fails. */
struct formula_scope {
    struct quantity (*resolve_name)(struct formula_scope *scope, const char *name);
    /*
     * May be null. Receives the arguments unevaluated, and may evaluate them or read their `text`.
     */
    struct quantity (*resolve_call)(struct formula_scope *scope, const struct formula *call);
    void *context;
    /* A quotient is noisy if the divisor's relative uncertainty exceeds this. 0 for no limit. */
    double max_divisor_uncertainty;
    /* A comparison is noisy if its sides differ by less than this multiple of their uncertainty. */
    double min_comparison_margin;
    /* Skips the operands after one that has a reason, unless they could still give a value. */
    bool stops_at_reason;
};

/*
 * Returns the value of `formula` in `scope`. Uncertainties add to first order, as in the worst
 * case. Flags and reasons propagate.
 *
 * A name is resolved if and only if it could affect the result, given the values so far. So a scope
 * that returns values for constants and a reason for every count finds the counts needed.
 */
struct quantity formula_evaluate(const struct formula *formula, struct formula_scope *scope);

/*
 * Calls `visit` with `context` for each name, string and call in `formula`. Stops and returns false
 * as soon as `visit` does.
 */
bool formula_visit_names(const struct formula *formula,
                         bool (*visit)(const struct formula *, void *), void *context);

/* Returns true if formula_evaluate() itself implements `function`: min, max, abs or d_ratio. */
bool formula_is_builtin(const char *function);
