/* Evaluates a parsed formula, propagating uncertainties and flags. */
#include "bench/syntax/formula.h"

#include "lib/libc.h"

#define ABS __builtin_fabs
#define INVALID(text) ((struct quantity){.reason = (text)})
/* Beyond this, a double holds only integers, and the number would not fit in a record. */
#define MAX_VALUE 0x1p62

/* The first character, folded to lower case, decides most comparisons without a call. */
static inline bool has_text(const struct formula *formula, const char *text)
{
    if (!text[1])
        return formula->text[0] == text[0] && !formula->text[1];
    return (formula->text[0] | ' ') == text[0] && strcasecmp(formula->text, text) == 0;
}

static struct quantity divide_quantities(const struct quantity *a, const struct quantity *b)
{
    if (b->value == 0)
        return INVALID("the formula would divide by zero");
    double ratio = a->value / b->value;
    return (struct quantity){ratio, .uncertainty = (a->uncertainty + ABS(ratio) * b->uncertainty) /
                                                   ABS(b->value)};
}

static bool evaluate_predicate(const struct formula *node, double a, double b)
{
    const char *text = node->text;
    if (*text == '&')
        return a != 0 && b != 0;
    if (*text == '|')
        return a != 0 || b != 0;
    if (*text == '^')
        return (a == 0) != (b == 0);
    if (*text == '!')
        return a != b;
    if (a == b)
        return text[1] == '=';
    return *text == (a < b ? '<' : '>');
}

static struct quantity apply_operator(const struct formula *node, const struct quantity *a,
                                      const struct quantity *b)
{
    double uncertainty = a->uncertainty + b->uncertainty;
    if (has_text(node, "+"))
        return (struct quantity){a->value + b->value, .uncertainty = uncertainty};
    if (has_text(node, "-"))
        return (struct quantity){a->value - b->value, .uncertainty = uncertainty};
    if (has_text(node, "*"))
        return (struct quantity){a->value * b->value,
                                 .uncertainty = a->uncertainty * ABS(b->value) +
                                                b->uncertainty * ABS(a->value)};
    if (has_text(node, "min") || has_text(node, "max"))
        return (a->value < b->value) == has_text(node, "min") ? *a : *b;
    if (has_text(node, "d_ratio") && b->value == 0)
        return (struct quantity){};
    if (!has_text(node, "/") && !has_text(node, "d_ratio") && !has_text(node, "%"))
        return (struct quantity){.value = evaluate_predicate(node, a->value, b->value)};
    struct quantity ratio = divide_quantities(a, b);
    if (!has_text(node, "%") || ratio.reason || !(ABS(ratio.value) < MAX_VALUE))
        return ratio;
    return (struct quantity){a->value - (double)(int64_t)ratio.value * b->value,
                             .uncertainty = uncertainty};
}

/* Returns true if `operand` alone decides `node`: a false one for "and", a true one for "or". */
static bool is_short_circuit(const struct formula *node, const struct quantity *operand)
{
    return !operand->reason && has_text(node, operand->value != 0 ? "|" : "&");
}

static bool is_close_comparison(const struct formula *node, const struct formula_scope *scope,
                                const struct quantity *a, const struct quantity *b)
{
    return (*node->text == '<' || *node->text == '>') &&
           ABS(a->value - b->value) <
               scope->min_comparison_margin * MAX(a->uncertainty, b->uncertainty);
}

static bool has_uncertain_divisor(const struct formula *node, const struct formula_scope *scope,
                                  const struct quantity *b)
{
    return scope->max_divisor_uncertainty > 0 &&
           (has_text(node, "/") || has_text(node, "d_ratio")) && b->value != 0 &&
           b->uncertainty > scope->max_divisor_uncertainty * ABS(b->value);
}

/* Folds the operands of `node` from left to right. min and max may have more than two. */
static struct quantity evaluate_binary(const struct formula *node, struct formula_scope *scope)
{
    struct quantity a = formula_evaluate(node->operands, scope);
    for (const struct formula *operand = node->operands->next; operand; operand = operand->next) {
        if (a.reason && scope->stops_at_reason && !has_text(node, "&") && !has_text(node, "|"))
            break;
        struct quantity b = is_short_circuit(node, &a) ? a : formula_evaluate(operand, scope);
        if (is_short_circuit(node, &b))
            a = b;
        struct quantity result = {};
        if (!a.reason && !b.reason)
            result = apply_operator(node, &a, &b);
        result.is_noisy |= has_uncertain_divisor(node, scope, &b);
        result.is_noisy |= is_close_comparison(node, scope, &a, &b);
        quantity_merge_flags(&result, &a);
        quantity_merge_flags(&result, &b);
        a = result;
    }
    return a;
}

static struct quantity evaluate_conditional(const struct formula *node, struct formula_scope *scope)
{
    struct quantity condition = formula_evaluate(node->operands, scope);
    const struct formula *if_true = node->operands->next, *if_false = if_true->next;
    if (condition.reason) {
        formula_evaluate(if_true, scope);
        formula_evaluate(if_false, scope);
        return condition;
    }
    struct quantity result = formula_evaluate(condition.value != 0 ? if_true : if_false, scope);
    quantity_merge_flags(&result, &condition);
    return result;
}

/* Evaluates !, unary - or abs. */
static struct quantity evaluate_unary(const struct formula *node, struct formula_scope *scope)
{
    struct quantity operand = formula_evaluate(node->operands, scope);
    if (has_text(node, "!")) {
        operand.value = operand.value == 0;
        operand.uncertainty = 0;
    } else if (has_text(node, "-") || operand.value < 0) {
        operand.value = 0 - operand.value;
    }
    return operand;
}

static struct quantity evaluate_call(const struct formula *call, struct formula_scope *scope)
{
    size_t count = call->operand_count;
    if (has_text(call, "abs"))
        return count == 1 ? evaluate_unary(call, scope) : INVALID("abs takes one value");
    if (has_text(call, "d_ratio"))
        return count == 2 ? evaluate_binary(call, scope) : INVALID("d_ratio takes two values");
    if (has_text(call, "min") || has_text(call, "max"))
        return count > 1 ? evaluate_binary(call, scope)
                         : INVALID("min and max take several values");
    if (!scope->resolve_call)
        return INVALID("the formula calls an unknown function");
    return scope->resolve_call(scope, call);
}

static struct quantity evaluate_node(const struct formula *formula, struct formula_scope *scope)
{
    if (formula->kind == FORMULA_NUMBER)
        return (struct quantity){.value = formula->number};
    if (formula->kind == FORMULA_CALL)
        return evaluate_call(formula, scope);
    if (formula->kind != FORMULA_OPERATOR)
        return scope->resolve_name(scope, formula->text);
    if (formula->operand_count == 3)
        return evaluate_conditional(formula, scope);
    return (formula->operand_count == 1 ? evaluate_unary : evaluate_binary)(formula, scope);
}

struct quantity formula_evaluate(const struct formula *formula, struct formula_scope *scope)
{
    struct quantity result = evaluate_node(formula, scope);
    if (!result.reason && !(ABS(result.value) < MAX_VALUE && result.uncertainty < MAX_VALUE))
        result.reason = "the value is too large";
    return result;
}
