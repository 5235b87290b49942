#include "host/compiler/pasted/excerpt.h"

#include "host/compiler/source/translation.h"

/* Enough for any vector load. Compiler Explorer hides the directives that align constants. */
#define DATA_ALIGNMENT ".balign 64\n"

struct writer {
    const struct listing *listing;
    const struct code_region *region;
    struct text *out;
    struct arena arena;
    bool *is_needed; /* for each item that starts a group, or is a definition */
    size_t *pending; /* the needed items, in order of discovery */
    size_t pending_count;
    const char *syntax;      /* in effect at the end of `out` */
    size_t next_line_number; /* of the source at the end of `out`, or 0 */
};

void excerpt_add_line_directive(const struct listing *listing, const char *name, size_t line_number,
                                struct text *out)
{
    char directive[32];
    snprintf(directive, sizeof(directive),
             listing->source->language == LANGUAGE_GAS_CPP ? "#line %zu" : "# %zu", line_number);
    translation_add_line_directive(out, directive, name);
}

static bool is_in_body(const struct writer *writer, size_t index)
{
    const struct code_region *region = writer->region;
    return region->kind != REGION_KIND_CALLED_FUNCTION && index >= region->start &&
           index < region->end && writer->listing->items[index].section == SECTION_CODE;
}

/* A jump out of a block is not followed, and neither is a reference into the block's function. */
static void require_symbol(struct writer *writer, size_t index, bool is_jump)
{
    const struct item *items = writer->listing->items, *item = &items[index];
    const struct code_region *region = writer->region;
    size_t start = item->kind == ITEM_DEFINITION ? index : item->group_start;
    if (item->kind != ITEM_DEFINITION && item->section == SECTION_CODE &&
        region->kind != REGION_KIND_CALLED_FUNCTION &&
        (is_jump || (start < region->end && items[start].group_end > region->start)))
        return;
    if (item->section == SECTION_METADATA || item->section == SECTION_STAGE)
        return;
    bool *is_needed = &writer->is_needed[2 * start + (item->kind == ITEM_DEFINITION)];
    if (!*is_needed)
        ARENA_PUSH(&writer->arena, writer->pending, writer->pending_count, index);
    *is_needed = true;
}

static void require_symbols(struct writer *writer, const char *text, bool is_jump)
{
    for (const char *word = text; *word; word += MAX(word_get_length(word), 1)) {
        if (!word_get_length(word))
            continue;
        size_t index = listing_find_symbol(writer->listing, word);
        if (index == NO_ITEM && *word == '$')
            index = listing_find_symbol(writer->listing, word + 1);
        if (index != NO_ITEM)
            require_symbol(writer, index, is_jump);
    }
}

static void add_line(struct writer *writer, const char *text)
{
    text_add(writer->out, text);
    writer->next_line_number = 0;
}

static void select_syntax(struct writer *writer, const char *syntax)
{
    if (!writer->listing->is_x86 || syntax == writer->syntax)
        return;
    add_line(writer, syntax);
    add_line(writer, "\n");
    writer->syntax = syntax;
}

static void write_item(struct writer *writer, size_t index)
{
    const struct listing *listing = writer->listing;
    const struct item *item = &listing->items[index];
    select_syntax(writer, item->syntax);
    if (item->line_number != writer->next_line_number)
        excerpt_add_line_directive(listing, listing->source->name, item->line_number, writer->out);
    text_printf(writer->out, "%s\n", item->text);
    writer->next_line_number = item->line_number + 1;
    if (!item->name) {
        bool is_jump = item->branch == BRANCH_JUMP || item->branch == BRANCH_CONDITIONAL;
        require_symbols(writer, item->text, is_jump && is_in_body(writer, index));
    }
}

/* Defines the numeric labels that the region's branches refer to with `suffix`, 'b' or 'f'. */
static void define_numeric_labels(struct writer *writer, char suffix)
{
    for (size_t i = writer->region->start; i < writer->region->end; i++) {
        const struct item *item = &writer->listing->items[i];
        size_t length = item->branch ? strspn(item->target, "0123456789") : 0;
        if (length && item->target[length] == suffix && is_in_body(writer, i))
            add_line(writer, arena_printf(&writer->arena, "%.*s:\n", (int)length, item->target));
    }
}

static void start_body(struct writer *writer)
{
    const struct item *label = &writer->listing->items[writer->region->start];
    add_line(writer, "bc_body\n");
    define_numeric_labels(writer, 'b');
    if (writer->region->kind != REGION_KIND_CALLED_FUNCTION)
        return;
    select_syntax(writer, label->syntax);
    add_line(writer,
             arena_printf(&writer->arena, "%s %.*s\n", writer->listing->is_x86 ? "call" : "bl",
                          (int)word_get_length(label->name), label->name));
    require_symbol(writer, writer->region->start, false);
}

/* Writes the definitions, the other stages and the body, in the order of the source. */
static void write_stages(struct writer *writer)
{
    const struct listing *listing = writer->listing;
    bool has_left_body = false;
    for (size_t i = 0; i < listing->item_count; i++) {
        const struct item *item = &listing->items[i];
        if (i == writer->region->start) {
            start_body(writer);
            has_left_body = false;
        }
        bool is_statement = item->kind != ITEM_COMMENT && item->kind != ITEM_METADATA;
        /* The padding of an alignment would be measured, and depends on the code before it. */
        if (is_statement && is_in_body(writer, i) && item->kind != ITEM_ALIGNMENT) {
            if (has_left_body)
                add_line(writer, "bc_body\n");
            has_left_body = false;
            write_item(writer, i);
        } else if (is_statement && item->section == SECTION_STAGE) {
            has_left_body = true;
            write_item(writer, i);
        } else if (item->kind == ITEM_DEFINITION && item->section != SECTION_METADATA) {
            write_item(writer, i);
        }
        if (i + 1 == writer->region->end)
            define_numeric_labels(writer, 'f');
    }
}

static void write_group(struct writer *writer, const struct item *member)
{
    const struct listing *listing = writer->listing;
    size_t start = member->group_start, end = listing->items[start].group_end;
    bool is_code = member->section == SECTION_CODE;
    if (is_code)
        add_line(writer, ".section .text.lifted, \"ax\"\n.balign 16\n");
    else
        add_line(writer, member->section == SECTION_ZEROS ? ".bss\n" DATA_ALIGNMENT
                                                          : ".data\n" DATA_ALIGNMENT);
    for (size_t i = start; i < end; i++) {
        const struct item *item = &listing->items[i];
        if (item->section != member->section || item->kind == ITEM_COMMENT ||
            item->kind == ITEM_METADATA || item->kind == ITEM_DEFINITION)
            continue;
        if (item->kind == ITEM_LABEL && item->is_unsectioned)
            add_line(writer, DATA_ALIGNMENT);
        write_item(writer, i);
    }
    /* A function may end in a call that does not return. */
    if (is_code)
        add_line(writer, listing->is_x86 ? "ud2\n" : "udf 0\n");
}

void excerpt_write(const struct listing *listing, const struct code_region *region,
                   const char *setup, struct text *out)
{
    struct writer writer = {.listing = listing, .region = region, .out = out};
    writer.is_needed = arena_alloc(&writer.arena, 2 * listing->item_count);
    add_line(&writer, "bc_block\n");
    /* A function expects the stack alignment that its return address leaves. */
    if (region->kind == REGION_KIND_INLINED_FUNCTION && listing->is_x86)
        add_line(&writer, "bc_init\npushfq\n");
    require_symbols(&writer, setup, false);
    write_stages(&writer);
    for (size_t i = 0; i < writer.pending_count; i++) {
        const struct item *item = &listing->items[writer.pending[i]];
        if (item->kind == ITEM_DEFINITION)
            require_symbols(&writer, item->text, false);
        else
            write_group(&writer, item);
    }
    arena_free(&writer.arena);
}
