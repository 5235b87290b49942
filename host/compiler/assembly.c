/* Lays out an assembly kernel by the directives that start stages, repeats and alignments. */
#include "host/compiler/builder.h"
#include "host/compiler/source/substitution.h"

struct layout {
    struct builder *builder;
    enum stage stage;
    size_t next_fragment;                          /* index into the object's fragment_sections */
    size_t repeat_starts[KERNEL_MAX_REPEAT_DEPTH]; /* the first fragment of each open bc_repeat */
    size_t repeat_depth;
    bool is_fixed; /* the stage's directive is bc_at */
    bool has_body, has_stages, has_text_section;
};

static enum stage parse_stage(const char *directive)
{
    if (directive_get_arguments(directive, "at"))
        return STAGE_TEXT;
    enum stage stage = 0;
    while (stage < STAGE_COUNT && strcmp(directive, stage_get_name(stage)) != 0)
        stage++;
    return stage;
}

static bool starts_fragment(const char *directive)
{
    return parse_stage(directive) < STAGE_COUNT || directive_get_arguments(directive, "repeat") ||
           directive_get_arguments(directive, "end") || directive_get_arguments(directive, "align");
}

/*
 * Adds .text as a fragment if its code lies between the last directive and the next. It is a single
 * section, so its code may appear at only one position.
 */
static bool add_text_section(struct layout *layout)
{
    const struct object *object = layout->builder->object;
    size_t text_start = layout->next_fragment ? object->text_offsets[layout->next_fragment - 1] : 0;
    size_t text_end = layout->next_fragment < object->fragment_count
                          ? object->text_offsets[layout->next_fragment]
                          : object->sections[object->text_section].size;
    bool is_implicit_body = layout->next_fragment == 0 && !layout->has_stages;
    if (!object->text_section || (text_end == text_start && !is_implicit_body))
        return true;
    if (layout->next_fragment == 0 && layout->has_body)
        return fail(layout->builder->error, "there is code before the first stage; put it under "
                                            "bc_text, bc_once, bc_init or bc_body");
    if (layout->has_text_section)
        return fail(layout->builder->error, "after a data section, go back to code with the "
                                            "stage's directive, such as bc_body, instead of .text");
    layout->has_text_section = true;
    size_t fragment = builder_add_section(layout->builder, object->text_section, layout->stage);
    layout->builder->fragments[fragment].is_fixed = layout->is_fixed;
    return true;
}

/* Opens or closes a repeat at index `fragment`, if `directive` is bc_repeat or bc_end. */
static bool update_repeats(struct layout *layout, const char *directive, size_t fragment)
{
    struct builder *builder = layout->builder;
    const char *count = directive_get_arguments(directive, "repeat");
    if (count) {
        if (layout->repeat_depth == KERNEL_MAX_REPEAT_DEPTH)
            return fail(builder->error, "bc_repeat may be nested at most %d deep",
                        KERNEL_MAX_REPEAT_DEPTH);
        builder->fragments[fragment].repeat = count;
        layout->repeat_starts[layout->repeat_depth++] = fragment;
    } else if (directive_get_arguments(directive, "end")) {
        if (layout->repeat_depth == 0)
            return fail(builder->error, "bc_end has no bc_repeat");
        size_t start = layout->repeat_starts[--layout->repeat_depth];
        builder->fragments[start].span = fragment - start;
    }
    return true;
}

static bool start_fragment(struct layout *layout, const char *directive)
{
    struct builder *builder = layout->builder;
    const char *count = directive_get_arguments(directive, "repeat");
    const char *boundary = directive_get_arguments(directive, "align");
    const char *address = directive_get_arguments(directive, "at");
    if ((count && !*count) || (boundary && !*boundary) || (address && !*address))
        return fail(builder->error, "bc_%sneeds a number", directive);
    if (layout->next_fragment == builder->object->fragment_count)
        return fail(builder->error, "the object file is malformed");
    if (parse_stage(directive) < STAGE_COUNT) {
        if (layout->repeat_depth > 0)
            return fail(builder->error, "bc_repeat has no bc_end before bc_%s", directive);
        layout->stage = parse_stage(directive);
        layout->is_fixed = address != nullptr;
    }
    /* The section may have its own alignment, so bc_align gets an empty fragment. */
    if (boundary)
        builder_add_fragment(builder, (struct fragment){.stage = layout->stage,
                                                        .align = boundary,
                                                        .is_fixed = layout->is_fixed});
    size_t fragment = builder_add_section(
        builder, builder->object->fragment_sections[layout->next_fragment++], layout->stage);
    builder->fragments[fragment].is_fixed = layout->is_fixed;
    builder->fragments[fragment].address = address;
    return update_repeats(layout, directive, fragment) && add_text_section(layout);
}

static bool check_layout_directives(struct builder *builder)
{
    const struct object *object = builder->object;
    for (size_t i = 0; i < object->symbol_count; i++) {
        const struct symbol *symbol = &object->symbols[i];
        if (!object_is_stage_section(object, symbol->section) && strstr(symbol->name, "bc.shape."))
            return fail(builder->error, "bc_repeat and bc_align work in a stage's code, not in %s",
                        object->sections[symbol->section].name);
    }
    return true;
}

/* A snippet may use a name that -p gives without declaring it. */
static bool declare_swept_params(struct builder *builder)
{
    const struct job *job = builder->compiler->job;
    for (size_t i = 0; builder->source->origins && i < job->sweep_count; i++) {
        const struct sweep *sweep = &job->sweeps[i];
        if (substitution_has_name(builder->compiler, builder->source, sweep->name) &&
            !builder_find_definition(builder, sweep->name) &&
            !builder_declare_param(
                builder, sweep->name,
                sweep->words ? sweep->text : arena_printf(builder->arena, "%ld", sweep->values[0])))
            return fail_in(builder->error, "-p");
    }
    return true;
}

static bool lay_out_fragments(struct layout *layout, const char *const *directives, size_t count)
{
    struct builder *builder = layout->builder;
    for (size_t i = 0; i < count; i++) {
        layout->has_body |= parse_stage(directives[i]) == STAGE_BODY;
        layout->has_stages |= parse_stage(directives[i]) < STAGE_COUNT;
        if (!starts_fragment(directives[i]) && !directive_apply(builder, directives[i]))
            return false;
    }
    if (!check_layout_directives(builder) ||
        (layout->next_fragment == 0 && !add_text_section(layout)))
        return false;
    for (size_t i = 0; i < count; i++)
        if (starts_fragment(directives[i]) && !start_fragment(layout, directives[i]))
            return false;
    if (layout->repeat_depth > 0)
        return fail(builder->error, "bc_repeat has no bc_end");
    for (size_t i = 0; i < builder->fragment_count; i++)
        layout->has_body |= builder->fragments[i].stage == STAGE_BODY && builder->fragments[i].size;
    return layout->has_body || builder->kernel->skip_reason ||
           fail(builder->error, "there is no code to measure: put it under bc_body, or in .text");
}

bool assembly_build_kernel(struct builder *builder, size_t first, size_t count)
{
    struct layout layout = {.builder = builder, .stage = STAGE_BODY, .next_fragment = first};
    const char *const *directives = count ? builder->object->directives + first : nullptr;
    if (!builder_check_symbol_names(builder) || !lay_out_fragments(&layout, directives, count))
        return false;
    if (!declare_swept_params(builder) || !builder_finish_kernel(builder))
        return false;
    builder->kernel->loop_register = builder->isa->choose_loop_register(builder->kernel);
    return true;
}

bool assembly_compile_object(struct compiler *compiler, const struct source *source,
                             struct object *object)
{
    SCOPED_FILE file = memory_file_create_empty();
    if (!toolchain_translate_source(compiler, source, &file, nullptr))
        return false;
    if (object && !object_read_elf(compiler, &file, object))
        return fail_in(compiler->error, "%s", source->name);
    return true;
}
