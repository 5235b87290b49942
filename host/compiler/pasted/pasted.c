#include "host/compiler/pasted/pasted.h"

#include "host/compiler/pasted/excerpt.h"
#include "host/compiler/syntax/dialect.h"

#define MAX_NAME_LENGTH 200

static void add_setup_option(const struct listing *listing, enum stage stage, const char *text,
                             struct text *out)
{
    if (!text)
        return;
    const char *name = stage_get_name(stage);
    text_printf(out, "bc_%s; " DIALECT_RESET "\n", name);
    excerpt_add_line_directive(listing, arena_printf(listing->arena, "--%s", name), 1, out);
    text_printf(out, "%s\n", text);
}

static const char *format_setup(const struct compiler *compiler, const struct pasted_text *pasted)
{
    SCOPED_TEXT setup = {};
    text_add(&setup, pasted->annotations.setup);
    add_setup_option(&pasted->listing, STAGE_ONCE, compiler->job->compile.once, &setup);
    add_setup_option(&pasted->listing, STAGE_INIT, compiler->job->compile.init, &setup);
    return arena_copy(compiler->arena, text_string(&setup), setup.length);
}

static bool is_llvm_mca_test(const struct listing *listing)
{
    for (size_t i = 0; i < listing->item_count; i++) {
        const struct item *item = &listing->items[i];
        if (item->kind == ITEM_COMMENT && !strncmp(item->text, "RUN:", 4) &&
            strstr(item->text, "llvm-mca"))
            return true;
    }
    return false;
}

static bool has_unsectioned_data(const struct listing *listing)
{
    for (size_t i = 0; i < listing->item_count; i++)
        if (listing->items[i].is_unsectioned)
            return true;
    return false;
}

/* With --block, a function that has no branch but its final `ret` is a block without that. */
static void inline_straight_function(const struct listing *listing, struct code_region *region)
{
    size_t branch_count = 0;
    const struct item *last = nullptr;
    for (size_t i = region->start; i < region->end; i++) {
        const struct item *item = &listing->items[i];
        last = item_is_code(item) ? item : last;
        branch_count += item->branch && item->branch != BRANCH_CALL;
    }
    if (region->kind == REGION_KIND_CALLED_FUNCTION && branch_count == 1 && last &&
        last->branch == BRANCH_RETURN)
        region->kind = REGION_KIND_INLINED_FUNCTION;
}

static bool find_functions(struct compiler *compiler, struct pasted_text *pasted)
{
    const struct listing *listing = &pasted->listing;
    /* The trip count of a loop comes from the function's arguments, which only set-up can give. */
    bool has_arguments = compiler->job->compile.init || *pasted->annotations.setup;
    if (!regions_find_functions(listing, !has_arguments, &pasted->regions, compiler->error))
        return false;
    for (size_t i = 0; compiler->job->compile.block && i < pasted->regions.count; i++)
        inline_straight_function(listing, &pasted->regions.items[i]);
    return true;
}

/* `is_foreign` is true if GNU as could not read the text as a whole. */
static bool find_regions(struct compiler *compiler, struct pasted_text *pasted, bool is_foreign)
{
    struct listing *listing = &pasted->listing;
    if (!regions_find_marked(listing, &pasted->regions, compiler->error))
        return false;
    pasted->is_marked = pasted->regions.count > 0;
    if (pasted->is_marked)
        return true;
    size_t body = listing_find_symbol(listing, "bc_body");
    pasted->is_c_kernel = body != NO_ITEM && !listing->has_directives &&
                          (listing->items[body].is_global || listing->has_compiler_name);
    if (pasted->is_c_kernel)
        return true;
    bool is_test = is_llvm_mca_test(listing);
    if (!is_test && regions_has_functions(listing))
        return find_functions(compiler, pasted);
    bool is_block =
        is_test || is_foreign || (compiler->job->compile.block && has_unsectioned_data(listing));
    if (!is_block || listing->has_directives)
        return true;
    for (size_t i = 0; i < listing->item_count; i++)
        if (item_is_code(&listing->items[i]))
            return regions_add(listing, &pasted->regions,
                               (struct code_region){"", .end = listing->item_count},
                               compiler->error);
    return true;
}

bool pasted_analyze_source(struct compiler *compiler, const struct source *source,
                           struct pasted_text *pasted)
{
    *pasted = (struct pasted_text){};
    bool is_masm = compiler_get_isa(compiler) == &isa_x86_64 && listing_is_masm(source->text);
    const char *text =
        (is_masm ? listing_translate_masm : listing_translate_names)(compiler->arena, source->text);
    listing_parse(compiler, source, text, &pasted->listing);
    if (!annotations_read(&pasted->listing, &pasted->annotations, compiler->error))
        return false;
    pasted->setup = format_setup(compiler, pasted);
    bool has_demangled_names = compiler->job->compile.block && strcmp(text, source->text) != 0;
    return find_regions(compiler, pasted, is_masm || has_demangled_names);
}

void pasted_write_kernel(const struct pasted_text *pasted, size_t index, struct text *out)
{
    const struct listing *listing = &pasted->listing;
    const char *text = listing->source->text;
    if (pasted->regions.count)
        excerpt_write(listing, &pasted->regions.items[index], pasted->setup, out);
    else
        text_append(out, text, strnlen(text, listing->end_offset));
    if (*pasted->setup)
        text_printf(out, "\n%s", pasted->setup);
}

const char *pasted_get_kernel_name(const struct pasted_text *pasted, size_t index,
                                   const char *file_name)
{
    const struct region_list *regions = &pasted->regions;
    if (!regions->count)
        return file_name;
    const char *name = regions->items[index].name;
    size_t ordinal = 0, count = 0;
    for (size_t i = 0; i < regions->count; i++) {
        count += strncmp(regions->items[i].name, name, MAX_NAME_LENGTH) == 0;
        ordinal = i == index ? count : ordinal;
    }
    struct arena *arena = pasted->listing.arena;
    const char *suffix = count > 1 ? arena_printf(arena, "#%zu", ordinal) : "";
    return arena_printf(arena, "%s%s%.*s%s", file_name, *name ? ":" : "", MAX_NAME_LENGTH, name,
                        suffix);
}
