/* Finds the functions of compiler output, and their innermost loops. */
#include "host/compiler/pasted/regions.h"

#include "lib/parse.h"

#define MAX_LOOP_ITEMS 20000 /* bounds the time to examine a backward branch */

/* Returns the index of the label that `item` branches to, or NO_ITEM. */
static size_t find_target(const struct listing *listing, const struct item *item)
{
    return item->branch ? listing_find_symbol(listing, item->target) : NO_ITEM;
}

/* Returns true if `item` is a jump or a call to a symbol that the listing does not define. */
static bool leaves_listing(const struct listing *listing, const struct item *item)
{
    const char *target = item->target;
    if ((item->branch != BRANCH_JUMP && item->branch != BRANCH_CALL) ||
        !item_is_function_label(&(struct item){.kind = ITEM_LABEL, .name = target}))
        return false;
    const char *name = arena_copy(listing->arena, target, word_get_length(target));
    const struct isa *isa = listing->is_x86 ? &isa_x86_64 : &isa_aarch64;
    return *name && !isa->is_reserved(name) && find_target(listing, item) == NO_ITEM;
}

bool regions_has_functions(const struct listing *listing)
{
    const struct item *last = nullptr;
    bool has_exit = false, has_final_target = false;
    for (size_t i = 0; i < listing->item_count; i++) {
        const struct item *item = &listing->items[i];
        if (item->kind == ITEM_LABEL && item->section == SECTION_CODE)
            has_final_target |= item->is_branch_target || digit_value(*item->name) < 10;
        if (!item_is_code(item))
            continue;
        if (!last && !item_is_function_label(&listing->items[item->group_start]))
            return false;
        last = item;
        has_final_target = false;
        has_exit |= item->branch == BRANCH_RETURN ||
                    (item->branch == BRANCH_JUMP && leaves_listing(listing, item));
    }
    if (!last || listing->has_directives)
        return false;
    /* A body ends by falling through, which a function never does. */
    bool falls_through = last->branch != BRANCH_RETURN && last->branch != BRANCH_JUMP &&
                         !leaves_listing(listing, last) &&
                         !word_is_one_of(last->text, WORDS("ud2", "brk", "int3"));
    return listing->has_compiler_name || (has_exit && !falls_through && !has_final_target);
}

/*
 * Returns true if the code from the label `start` can reach the branch `last` without leaving that
 * range. Compilers also branch backward to share a function's exit.
 */
static bool is_loop(const struct listing *listing, size_t start, size_t last, size_t *reached_by)
{
    bool is_reachable = true;
    for (size_t i = start; i < last; i++) {
        const struct item *item = &listing->items[i];
        is_reachable |= reached_by[i] == last;
        if (!is_reachable || !item->branch || item->branch == BRANCH_CALL)
            continue;
        size_t target = find_target(listing, item);
        if (target != NO_ITEM)
            reached_by[target] = last;
        is_reachable = item->branch == BRANCH_CONDITIONAL;
    }
    return is_reachable;
}

/* Returns the name of the label `index` as the source spells it, which may be demangled. */
static const char *get_label_name(const struct listing *listing, size_t index)
{
    const struct item *item = &listing->items[index];
    size_t length = word_get_length(item->name);
    const char *line = listing->lines[item->line_number - 1];
    bool is_whole_line =
        strnlen(line, length + 1) > length && line[length] == ':' && !memchr(line, '\n', length);
    const char *name = is_whole_line ? line : item->name;
    size_t quote_length = *name == '"';
    return arena_copy(listing->arena, name + quote_length, length - 2 * quote_length);
}

static bool add_loops(const struct listing *listing, struct code_region function,
                      size_t *reached_by, struct region_list *regions, struct error *error)
{
    for (size_t i = function.start, first = function.start; i < function.end; i++) {
        const struct item *item = &listing->items[i];
        size_t start = item->branch == BRANCH_CALL ? NO_ITEM : find_target(listing, item);
        if (start < first || start > i || i - start > MAX_LOOP_ITEMS ||
            !is_loop(listing, start, i, reached_by))
            continue;
        const char *name =
            arena_printf(listing->arena, "%s:%s", function.name, get_label_name(listing, start));
        if (!regions_add(listing, regions,
                         (struct code_region){name, start, i + 1, REGION_KIND_LOOP}, error))
            return false;
        first = i + 1;
    }
    return true;
}

static bool is_measured_function(const struct listing *listing, size_t index)
{
    const struct item *label = &listing->items[index];
    if (!item_is_function_label(label))
        return false;
    if (listing->has_global_symbols)
        return label->is_global;
    /* GCC names the parts and clones of a function with a suffix, as in f.cold. */
    const char *name = arena_copy(listing->arena, label->name, word_get_length(label->name));
    return label->is_entry || !strchr(name, '.');
}

bool regions_find_functions(const struct listing *listing, bool splits_loops,
                            struct region_list *regions, struct error *error)
{
    size_t *reached_by = arena_alloc(listing->arena, listing->item_count * sizeof(*reached_by));
    for (size_t i = 0; i < listing->item_count; i++) {
        if (!is_measured_function(listing, i) || listing->items[i].group_start != i)
            continue;
        struct code_region function = {get_label_name(listing, i), i, listing->items[i].group_end,
                                       REGION_KIND_CALLED_FUNCTION};
        size_t count = regions->count;
        if (splits_loops && !add_loops(listing, function, reached_by, regions, error))
            return false;
        if (regions->count == count && !regions_add(listing, regions, function, error))
            return false;
    }
    return regions->count ||
           fail(error, "%s: there is no global function to measure", listing->source->name);
}
