/*
 * Rejects symbol names that would silently not work as stages or declared names, and expressions
 * that cannot be evaluated.
 */
#include "host/compiler/builder.h"

#include "lib/parse.h"

#define PREFIX "bc_"
/* Where barecount.h defines the variables that its macros declare. */
#define VALUE_SECTION ".rodata.bc"

const char *const c_stage_names[] = {"bc_once", "bc_init", "bc_body", "bc_check", nullptr};
static const char *const assembly_stages[] = {"bc_once",   "bc_init",  "bc_late_init", "bc_body",
                                              "bc_finish", "bc_check", "bc_text",      nullptr};

static bool has_bc_prefix(const char *name)
{
    return strncasecmp(name, PREFIX, strlen(PREFIX)) == 0;
}

static bool is_c_stage(const char *name)
{
    for (const char *const *stage = c_stage_names; *stage; stage++)
        if (strcmp(*stage, name) == 0)
            return true;
    return false;
}

static const char *suggest_stage(struct builder *builder, const char *name,
                                 const char *const *stages)
{
    struct nearest nearest = {.name = name};
    for (; *stages; stages++)
        nearest_update(&nearest, *stages);
    return nearest.best ? arena_printf(builder->arena, " (the nearest is %s)", nearest.best) : "";
}

static bool is_global_function(const struct object *object, const char *name)
{
    for (size_t i = 0; i < object->symbol_count; i++) {
        const struct symbol *symbol = &object->symbols[i];
        if (symbol->is_global && object->sections[symbol->section].is_code &&
            !strcmp(symbol->name, name))
            return true;
    }
    return false;
}

bool builder_check_function_name(struct builder *builder, const char *name)
{
    /* gcc adds a suffix such as .cold or .constprop to a function's parts and clones. */
    name = arena_copy(builder->arena, name, strcspn(name, "."));
    if (!has_bc_prefix(name) || (is_c_stage(name) && is_global_function(builder->object, name)))
        return true;
    builder->error_token = name;
    if (is_c_stage(name))
        return fail(builder->error,
                    "the stage %s is not a global function, so it would not run; define it "
                    "without static or inline, or export its label",
                    name);
    return fail(builder->error,
                "%s is not a stage%s, so it would not run. The stages of a C kernel are bc_once, "
                "bc_init, bc_body and bc_check; name any other function without " PREFIX,
                name, suggest_stage(builder, name, c_stage_names));
}

/* `symbol` is a function. In C++, one that matches no declaration of barecount.h is mangled. */
static bool check_mangled_name(struct builder *builder, const char *symbol)
{
    char *start;
    size_t length = strtoul(symbol + strspn(symbol, "_ZL"), &start, 10);
    const char *name = arena_copy(builder->arena, start, strnlen(start, length));
    if (!is_c_stage(name))
        return builder_check_function_name(builder, name);
    builder->error_token = name;
    return fail(builder->error,
                "%s has C++ linkage, so it would not run; include <barecount.h>, and define it "
                "without parameters",
                name);
}

static bool check_c_symbol(struct builder *builder, const struct symbol *symbol)
{
    const struct section *section = &builder->object->sections[symbol->section];
    if (symbol->is_global && builder_find_definition(builder, symbol->name) &&
        strcmp(section->name, VALUE_SECTION) != 0)
        return fail(builder->error,
                    "'%s' is declared by a BC_ macro, and the kernel or a --link file also defines "
                    "a global of that name, which would replace it; rename one of them",
                    symbol->name);
    if (section->is_code && strncmp(symbol->name, "_Z", 2) == 0)
        return check_mangled_name(builder, symbol->name);
    return !(section->is_code || is_c_stage(symbol->name)) ||
           builder_check_function_name(builder, symbol->name);
}

bool builder_check_symbol_names(struct builder *builder)
{
    const struct object *object = builder->object;
    for (size_t i = 0; i < object->symbol_count; i++) {
        const struct symbol *symbol = &object->symbols[i];
        bool is_c = language_is_c_family(builder->source->language);
        if (is_c && symbol->kind != SYMBOL_UNDEFINED && !check_c_symbol(builder, symbol))
            return false;
        if (!is_c && object->sections[symbol->section].is_code && has_bc_prefix(symbol->name))
            return fail(
                builder->error,
                "the label %s starts no stage%s; write a stage's directive alone, with no colon, "
                "and name a label without " PREFIX,
                symbol->name, suggest_stage(builder, symbol->name, assembly_stages));
    }
    return true;
}

static bool check_expression(struct builder *builder, const char *text,
                             const struct binding *bindings)
{
    int64_t value;
    return !text || expression_evaluate(text, bindings, builder->kernel->param_count, &value,
                                        builder->error);
}

bool builder_check_expressions(struct builder *builder)
{
    const struct kernel *kernel = builder->kernel;
    struct binding bindings[KERNEL_MAX_PARAMS];
    for (size_t i = 0; i < kernel->param_count; i++) {
        struct sweep sweep;
        if (!sweep_parse_any(builder->arena, kernel->params[i].values, &sweep, builder->error))
            return fail_in(builder->error, "bc_param %s", kernel->params[i].name);
        /* The target replaces a vector width of 0 before it evaluates expressions. */
        bindings[i] = sweep_get_binding(&sweep, kernel->params[i].name, 0);
        if (kernel->params[i].is_vector_width)
            bindings[i].value = VECTOR_MIN_WIDTH;
    }
    for (size_t i = 0; i < kernel->buffer_count; i++)
        if (!check_expression(builder, kernel->buffers[i].size, bindings) ||
            !check_expression(builder, kernel->buffers[i].align, bindings) ||
            !check_expression(builder, kernel->buffers[i].address, bindings) ||
            !check_expression(builder, kernel->buffers[i].page_size, bindings))
            return fail_in(builder->error, "bc_buffer %s", kernel->buffers[i].name);
    for (size_t i = 0; i < kernel->output_array_count; i++)
        if (!check_expression(builder, kernel->output_arrays[i].count, bindings))
            return fail_in(builder->error, "bc_output_array %s", kernel->output_arrays[i].name);
    for (size_t i = 0; i < builder->fragment_count; i++) {
        if (!check_expression(builder, builder->fragments[i].repeat, bindings))
            return fail_in(builder->error, "bc_repeat");
        if (!check_expression(builder, builder->fragments[i].align, bindings))
            return fail_in(builder->error, "bc_align");
        if (!check_expression(builder, builder->fragments[i].address, bindings))
            return fail_in(builder->error, "bc_at");
    }
    return check_expression(builder, kernel->work, bindings) || fail_in(builder->error, "bc_work");
}
