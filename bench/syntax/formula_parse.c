/* A precedence-climbing parser. A function that returns a node returns null after an error. */
#include "bench/syntax/formula.h"
#include "lib/libc.h"
#include "lib/parse.h"

struct parser {
    struct arena *arena;
    const char *cursor;
    unsigned depth;
    struct error *error;
};

enum { LEVEL_OR, LEVEL_XOR, LEVEL_AND, LEVEL_COMPARE, LEVEL_SUM, LEVEL_PRODUCT, LEVEL_UNARY };

/* A token must precede any token that is a prefix of it. */
static const struct infix {
    const char *token, *text;
    int precedence;
} infixes[] = {
    {"||", "|", LEVEL_OR},       {"|", "|", LEVEL_OR},        {"or", "|", LEVEL_OR},
    {"^", "^", LEVEL_XOR},       {"&&", "&", LEVEL_AND},      {"&", "&", LEVEL_AND},
    {"and", "&", LEVEL_AND},     {"<=", "<=", LEVEL_COMPARE}, {">=", ">=", LEVEL_COMPARE},
    {"==", "==", LEVEL_COMPARE}, {"!=", "!=", LEVEL_COMPARE}, {"<", "<", LEVEL_COMPARE},
    {">", ">", LEVEL_COMPARE},   {"+", "+", LEVEL_SUM},       {"-", "-", LEVEL_SUM},
    {"*", "*", LEVEL_PRODUCT},   {"/", "/", LEVEL_PRODUCT},   {"%", "%", LEVEL_PRODUCT},
};

static bool is_name_char(char character)
{
    return digit_value(character) < 36 || (character && strchr("_.:#@\\", character));
}

static bool accept_token(struct parser *parser, const char *token)
{
    size_t length = strlen(token);
    parser->cursor += strspn(parser->cursor, " \t\r\n");
    if (strncasecmp(parser->cursor, token, length) != 0 ||
        (is_name_char(*token) && is_name_char(parser->cursor[length])))
        return false;
    parser->cursor += length;
    return true;
}

static struct formula *fail_missing(struct parser *parser, const char *expected)
{
    if (*parser->cursor)
        return fail_null(parser->error, "%s is missing before '%.20s'", expected, parser->cursor);
    return fail_null(parser->error, "%s is missing at the end", expected);
}

static struct formula *fail_too_deep(struct parser *parser)
{
    return fail_null(parser->error, "the formula is more than %d operations deep",
                     FORMULA_MAX_DEPTH);
}

static struct formula *new_node(struct parser *parser, enum formula_kind kind, const char *text)
{
    struct formula *node = arena_alloc(parser->arena, sizeof(*node));
    *node = (struct formula){.kind = kind, .text = text};
    return node;
}

/* Makes `operand` the first operand of `parent`. Returns `parent`, or null if either is null. */
static struct formula *prepend_operand(struct parser *parser, struct formula *parent,
                                       struct formula *operand)
{
    if (!parent || !operand)
        return nullptr;
    operand->next = parent->operands;
    parent->operands = operand;
    parent->operand_count++;
    parent->depth = MAX(parent->depth, operand->depth + 1);
    return parent->depth > FORMULA_MAX_DEPTH ? fail_too_deep(parser) : parent;
}

static struct formula *new_operator(struct parser *parser, const char *text, struct formula *child)
{
    return prepend_operand(parser, new_node(parser, FORMULA_OPERATOR, text), child);
}

static bool scan_number(const char **cursor, double *number)
{
    const char *end = *cursor;
    uint64_t integer;
    if (scan_size(&end, &integer) && !is_name_char(*end)) {
        *number = (double)integer;
    } else {
        end = *cursor;
        if (!scan_real(&end, number) || is_name_char(*end))
            return false;
    }
    *cursor = end;
    return true;
}

static const char *parse_name(struct parser *parser)
{
    struct text name = {};
    for (bool is_quoted = false; is_quoted ? *parser->cursor : is_name_char(*parser->cursor);
         parser->cursor++) {
        is_quoted ^= *parser->cursor == '@';
        parser->cursor += *parser->cursor == '\\' && parser->cursor[1];
        text_append(&name, parser->cursor, 1);
    }
    const char *copy = arena_copy(parser->arena, text_string(&name), name.length);
    text_free(&name);
    return copy;
}

static struct formula *parse_string(struct parser *parser, const char *quote)
{
    size_t length = strcspn(parser->cursor, quote);
    const char *text = arena_copy(parser->arena, parser->cursor, length);
    parser->cursor += length;
    return accept_token(parser, quote) ? new_node(parser, FORMULA_STRING, text)
                                       : fail_missing(parser, "a closing quote");
}

static struct formula *parse_conditional(struct parser *parser);
static struct formula *parse_binary(struct parser *parser, int min_precedence);

static struct formula *parse_call(struct parser *parser, struct formula *call)
{
    call->kind = FORMULA_CALL;
    if (accept_token(parser, ")"))
        return call;
    struct formula **last = &call->operands;
    do {
        if (!(*last = parse_conditional(parser)))
            return nullptr;
        call->operand_count++;
        call->depth = MAX(call->depth, (*last)->depth + 1);
        last = &(*last)->next;
    } while (accept_token(parser, ","));
    return accept_token(parser, ")") ? call : fail_missing(parser, "a ')'");
}

static struct formula *parse_operand(struct parser *parser)
{
    if (accept_token(parser, "-"))
        return new_operator(parser, "-", parse_binary(parser, LEVEL_UNARY));
    if (accept_token(parser, "!"))
        return new_operator(parser, "!", parse_binary(parser, LEVEL_UNARY));
    if (accept_token(parser, "not"))
        return new_operator(parser, "!", parse_binary(parser, LEVEL_COMPARE));
    if (accept_token(parser, "(")) {
        struct formula *inner = parse_conditional(parser);
        return !inner || accept_token(parser, ")") ? inner : fail_missing(parser, "a ')'");
    }
    if (accept_token(parser, "\"") || accept_token(parser, "'"))
        return parse_string(parser, parser->cursor[-1] == '"' ? "\"" : "'");
    const char *start = parser->cursor;
    double number;
    if ((digit_value(*start) < 10 || *start == '.') && scan_number(&parser->cursor, &number)) {
        const char *text = arena_copy(parser->arena, start, (size_t)(parser->cursor - start));
        struct formula *node = new_node(parser, FORMULA_NUMBER, text);
        node->number = number;
        return node;
    }
    if (!is_name_char(*start))
        return fail_missing(parser, "a number or a name");
    struct formula *name = new_node(parser, FORMULA_NAME, parse_name(parser));
    return accept_token(parser, "(") ? parse_call(parser, name) : name;
}

static const struct infix *accept_infix(struct parser *parser, int min_precedence)
{
    for (size_t i = 0; i < ARRAY_SIZE(infixes); i++)
        if (infixes[i].precedence >= min_precedence && accept_token(parser, infixes[i].token))
            return &infixes[i];
    return nullptr;
}

/* Parses an expression whose operators have at least `min_precedence`. */
static struct formula *parse_binary(struct parser *parser, int min_precedence)
{
    if (++parser->depth > FORMULA_MAX_DEPTH)
        return fail_too_deep(parser);
    struct formula *left = parse_operand(parser);
    for (const struct infix *infix; left && (infix = accept_infix(parser, min_precedence));) {
        struct formula *right = parse_binary(parser, infix->precedence + 1);
        left = prepend_operand(parser, new_operator(parser, infix->text, right), left);
    }
    parser->depth--;
    return left;
}

static struct formula *parse_conditional(struct parser *parser)
{
    struct formula *if_true = parse_binary(parser, LEVEL_OR);
    if (!if_true || !accept_token(parser, "if"))
        return if_true;
    struct formula *condition = parse_binary(parser, LEVEL_OR);
    if (!condition)
        return nullptr;
    if (!accept_token(parser, "else"))
        return fail_missing(parser, "an 'else'");
    parser->depth++;
    struct formula *conditional = new_operator(parser, "if", parse_conditional(parser));
    parser->depth--;
    return prepend_operand(parser, prepend_operand(parser, conditional, if_true), condition);
}

const struct formula *formula_parse(struct arena *arena, const char *text, struct error *error)
{
    struct parser parser = {.arena = arena, .cursor = text, .error = error};
    const struct formula *formula = parse_conditional(&parser);
    return formula && *parser.cursor ? fail_missing(&parser, "an operator") : formula;
}

bool formula_is_builtin(const char *function)
{
    return strcasecmp(function, "min") == 0 || strcasecmp(function, "max") == 0 ||
           strcasecmp(function, "abs") == 0 || strcasecmp(function, "d_ratio") == 0;
}

bool formula_visit_names(const struct formula *formula,
                         bool (*visit)(const struct formula *, void *), void *context)
{
    if (formula->kind != FORMULA_NUMBER && formula->kind != FORMULA_OPERATOR &&
        !visit(formula, context))
        return false;
    for (const struct formula *operand = formula->operands; operand; operand = operand->next)
        if (!formula_visit_names(operand, visit, context))
            return false;
    return true;
}
