#include "bench/kernel/figure_parse.h"
#include "bench/kernel/cpu_property.h"
#include "lib/libc.h"

/*
 * If `accepts_params` is set, values of the kernel's parameters may follow the required arguments.
 */
static const struct signature {
    const char *name;
    size_t required_count;
    bool starts_with_text, accepts_params;
} signatures[FUNCTION_COUNT] = {
    [FUNCTION_STEP] = {"step", 1, false, true},
    [FUNCTION_KNEE] = {"knee", 1, false, true},
    [FUNCTION_CLIMB] = {"climb", 1, false, true},
    [FUNCTION_LEVEL] = {"level", 1, false, true},
    [FUNCTION_RISES] = {"rises", 0, false, true},
    [FUNCTION_AT] = {"at", 0, false, true},
    [FUNCTION_LOWEST] = {"lowest", 0, false, true},
    [FUNCTION_HIGHEST] = {"highest", 0, false, true},
    [FUNCTION_RATE] = {"rate", 0, false, true},
    [FUNCTION_OUTPUT] = {"output", 1, true, true},
    [FUNCTION_CONSENSUS] = {"consensus", 1, true, true},
    [FUNCTION_MARGIN] = {"margin", 1, false, false},
    [FUNCTION_FIGURE] = {"figure", 1, true, false},
    [FUNCTION_CLAIM] = {"claim", 1, true, false},
    [FUNCTION_UNKNOWN] = {"unknown", 1, true, false},
};

enum figure_function figure_find_function(const char *name)
{
    enum figure_function function = 0;
    while (function < FUNCTION_COUNT && strcasecmp(signatures[function].name, name) != 0)
        function++;
    return function;
}

static bool check_claim(const char *name, struct error *error)
{
    static const struct cpu_info empty_cpu;
    return cpu_property_find(&empty_cpu, name, &(uint64_t){}) ||
           fail(error, "'%s' is not a claim; those are " CPU_PROPERTY_NAMES, name);
}

static bool check_name(const struct kernel *kernel, const char *name, struct error *error)
{
    for (size_t i = 0; i < kernel->param_count; i++)
        if (strcasecmp(kernel->params[i].name, name) == 0)
            return true;
    return strcasecmp(name, "hz") == 0 || strcasecmp(name, "isolated") == 0 ||
           fail(error, "there is no parameter '%s'", name);
}

static bool check_text(const struct kernel *kernel, enum figure_function function,
                       const struct formula *text, struct error *error)
{
    if (text->kind != FORMULA_STRING && text->kind != FORMULA_NAME)
        return fail(error, "%s() takes a text in quotes", signatures[function].name);
    if (function == FUNCTION_CLAIM)
        return check_claim(text->text, error);
    for (size_t i = 0; i < kernel->output_count; i++)
        if (strcasecmp(kernel->outputs[i].name, text->text) == 0)
            return true;
    return (function != FUNCTION_OUTPUT && function != FUNCTION_CONSENSUS) ||
           fail(error, "there is no output '%s'", text->text);
}

/* Checks the signature of `call`. Advances `*operand` past a first argument that is a text. */
static bool check_call(const struct kernel *kernel, const struct formula *call,
                       const struct formula **operand, struct error *error)
{
    if (formula_is_builtin(call->text))
        return true;
    enum figure_function function = figure_find_function(call->text);
    if (function == FUNCTION_COUNT)
        return fail(error, "there is no function '%s'", call->text);
    const struct signature *signature = &signatures[function];
    /* The functions up to rises() search along one parameter, which takes no value. */
    size_t params = kernel->param_count - (function <= FUNCTION_RISES && kernel->param_count > 0);
    size_t max_count = signature->required_count + (signature->accepts_params ? params : 0);
    if (call->operand_count < signature->required_count || call->operand_count > max_count)
        return fail(error, "%s() has %zu arguments, but takes from %zu to %zu in this kernel",
                    call->text, call->operand_count, signature->required_count, max_count);
    if (!signature->starts_with_text)
        return true;
    *operand = call->operands->next;
    return check_text(kernel, function, call->operands, error);
}

static bool check_formula(const struct kernel *kernel, const struct formula *formula,
                          struct error *error)
{
    const struct formula *operand = formula->operands;
    if (formula->kind == FORMULA_NAME || formula->kind == FORMULA_STRING)
        return check_name(kernel, formula->text, error);
    if (formula->kind == FORMULA_CALL && !check_call(kernel, formula, &operand, error))
        return false;
    for (; operand; operand = operand->next)
        if (!check_formula(kernel, operand, error))
            return false;
    return true;
}

const struct formula *figure_parse(struct arena *arena, const struct kernel *kernel,
                                   const struct figure *figure, struct error *error)
{
    const struct formula *formula = formula_parse(arena, figure->formula, error);
    if (!formula || !check_formula(kernel, formula, error))
        return nullptr;
    return !figure->claim || check_claim(figure->claim, error) ? formula : nullptr;
}
