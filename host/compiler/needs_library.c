/* Decides whether a C kernel is hosted, from the code and data that its stages can reach. */
#include "host/compiler/c_build.h"

struct search {
    const struct builder *declarations;
    const struct object *object;
    bool *is_reached; /* for each section */
    size_t *pending_sections, pending_count;
};

/* Only the C library's start-up runs these. */
static bool is_start_up_section(const struct section *section)
{
    return section->size &&
           (section->is_init_array ||
            word_match_pattern("^\\.(init|ctors)(\\.|$)", section->name, 0, nullptr));
}

/* Queues the section of `symbol`. Returns false if only a hosted kernel can use the symbol. */
static bool reach_symbol(struct search *search, const struct symbol *symbol)
{
    if (symbol->kind == SYMBOL_UNDEFINED)
        return strncmp(symbol->name, VALUE_PREFIX, strlen(VALUE_PREFIX)) == 0 ||
               builder_find_definition(search->declarations, symbol->name);
    if (symbol->kind != SYMBOL_IN_SECTION)
        return symbol->kind == SYMBOL_CONSTANT;
    if (!search->is_reached[symbol->section])
        search->pending_sections[search->pending_count++] = symbol->section;
    search->is_reached[symbol->section] = true;
    return !search->object->sections[symbol->section].is_thread_local;
}

bool c_build_needs_library(struct compiler *compiler, const struct source *source,
                           const struct object *object)
{
    for (size_t i = 0; i < object->section_count; i++)
        if (is_start_up_section(&object->sections[i]))
            return true;
    /* Building the kernel reports an invalid directive. */
    struct compiler scratch = *compiler;
    scratch.error = &(struct error){};
    scratch.is_probing = true;
    struct builder *declarations = builder_create(&scratch, source, object, &(struct kernel){});
    if (!c_build_apply_directives(declarations))
        return false;
    size_t count = object->section_count;
    struct search search = {.declarations = declarations,
                            .object = object,
                            .is_reached = arena_alloc(compiler->arena, count * sizeof(bool)),
                            .pending_sections =
                                arena_alloc(compiler->arena, count * sizeof(size_t))};
    for (size_t i = 0; i < object->symbol_count; i++) {
        const struct symbol *symbol = &object->symbols[i];
        /* gcc marks an object that has no machine code, only LTO's intermediate code. */
        if (strcmp(symbol->name, "__gnu_lto_slim") == 0)
            return true;
        if (symbol->is_global && symbol->kind != SYMBOL_UNDEFINED &&
            word_is_one_of(symbol->name, c_stage_names) && !reach_symbol(&search, symbol))
            return true;
    }
    for (size_t i = 0; i < search.pending_count; i++) {
        const struct section *section = &object->sections[search.pending_sections[i]];
        for (size_t r = 0; r < section->relocation_count; r++)
            if (!reach_symbol(&search, &object->symbols[section->relocations[r].symbol]))
                return true;
    }
    return false;
}
