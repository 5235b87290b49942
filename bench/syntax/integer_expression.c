#include "bench/syntax/integer_expression.h"

#include "lib/libc.h"
#include "lib/parse.h"

#define MAX_DEPTH 32

struct evaluation {
    const char *cursor;
    const struct binding *bindings;
    size_t binding_count;
    int depth;
    struct error *error;
};

char expression_accept_char(const char **cursor, const char *set)
{
    *cursor += strspn(*cursor, " \t");
    if (!**cursor || !strchr(set, **cursor))
        return '\0';
    return *(*cursor)++;
}

static bool evaluate_name(struct evaluation *state, int64_t *value)
{
    const char *name = state->cursor;
    while (digit_value(*state->cursor) < 36 || *state->cursor == '_')
        state->cursor++;
    size_t length = (size_t)(state->cursor - name);
    for (size_t i = 0; i < state->binding_count; i++) {
        const struct binding *binding = &state->bindings[i];
        if (strncasecmp(binding->name, name, length) == 0 && !binding->name[length]) {
            *value = binding->value;
            return !binding->word ||
                   fail(state->error, "parameter %s is a word, not a number", binding->name);
        }
    }
    if (length == 0)
        return fail(state->error, "a number or a name is missing");
    return fail(state->error, "there is no parameter '%.*s'", (int)length, name);
}

static bool apply_operator(char symbol, int64_t *left, int64_t right, struct error *error)
{
    if ((symbol == '/' || symbol == '%') && right == 0)
        return fail(error, "division by zero");
    bool overflow = false;
    if (symbol == '+')
        overflow = ckd_add(left, *left, right);
    else if (symbol == '-')
        overflow = ckd_sub(left, *left, right);
    else if (symbol == '*')
        overflow = ckd_mul(left, *left, right);
    else if (*left == INT64_MIN)
        overflow = true;
    else
        *left = symbol == '/' ? *left / right : *left % right;
    return !overflow || fail(error, "the value does not fit in 64 bits");
}

static bool evaluate_terms(struct evaluation *state, int level, int64_t *value);

static bool evaluate_operand(struct evaluation *state, int64_t *value)
{
    if (expression_accept_char(&state->cursor, "(")) {
        if (++state->depth > MAX_DEPTH)
            return fail(state->error, "parentheses are nested too deeply");
        if (!evaluate_terms(state, 0, value))
            return false;
        state->depth--;
        return expression_accept_char(&state->cursor, ")") ||
               fail(state->error, "a ')' is missing");
    }
    if (digit_value(*state->cursor) >= 10)
        return evaluate_name(state, value);
    uint64_t number;
    if (!scan_size(&state->cursor, &number) || number > INT64_MAX)
        return fail(state->error, "the value does not fit in 64 bits");
    *value = (int64_t)number;
    return true;
}

/* Level 0 is a sum, 1 a product, and 2 an operand with its sign. */
static bool evaluate_terms(struct evaluation *state, int level, int64_t *value)
{
    if (level == 2) {
        int64_t sign = expression_accept_char(&state->cursor, "-") ? -1 : 1;
        return evaluate_operand(state, value) && apply_operator('*', value, sign, state->error);
    }
    if (!evaluate_terms(state, level + 1, value))
        return false;
    const char *operators = level == 0 ? "+-" : "*/%";
    for (char symbol; (symbol = expression_accept_char(&state->cursor, operators));) {
        int64_t right;
        if (!evaluate_terms(state, level + 1, &right) ||
            !apply_operator(symbol, value, right, state->error))
            return false;
    }
    return true;
}

bool expression_evaluate(const char *text, const struct binding *bindings, size_t binding_count,
                         int64_t *value, struct error *error)
{
    struct evaluation state = {
        .cursor = text, .bindings = bindings, .binding_count = binding_count, .error = error};
    if (evaluate_terms(&state, 0, value)) {
        if (!*state.cursor)
            return true;
        error_set(error, "'%s' is unexpected", state.cursor);
    }
    return fail_in(error, "in '%s'", text);
}
