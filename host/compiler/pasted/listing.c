#include "host/compiler/pasted/listing.h"

#include "host/compiler/syntax/dialect.h"

#include <ctype.h>

#define MAX_SECTION_DEPTH 16

struct parser {
    struct listing *listing;
    size_t line_number, macro_depth;
    const char *syntax;
    enum item_section section, previous_section, stack[MAX_SECTION_DEPTH];
    size_t stack_depth;
    bool has_ended;
};

static struct item *add_item(struct parser *parser, enum item_kind kind, const char *text,
                             size_t length)
{
    struct listing *listing = parser->listing;
    while (length && isspace((unsigned char)text[length - 1]))
        length--;
    ARENA_PUSH(listing->arena, listing->items, listing->item_count,
               (struct item){.kind = kind,
                             .section = parser->section,
                             .text = word_skip_blanks(arena_copy(listing->arena, text, length)),
                             .syntax = parser->syntax,
                             .line_number = parser->line_number,
                             .is_in_macro = parser->macro_depth > 0});
    return &listing->items[listing->item_count - 1];
}

/* `operands` start with the name of a section. */
static enum item_section classify_section(const char *operands)
{
    static const char *const metadata[] = {".debug", ".eh_frame",         ".note", ".comment",
                                           ".llvm",  ".gcc_except_table", ".bc.",  ".init_array"};
    const char *name = operands + (*operands == '"'), *flags = strchr(operands, ',');
    for (size_t i = 0; i < ARRAY_SIZE(metadata); i++)
        if (strncmp(name, metadata[i], strlen(metadata[i])) == 0)
            return SECTION_METADATA;
    flags = flags ? word_skip_blanks(flags + 1) : "";
    if (!strncmp(name, ".text", 5) || !strncmp(name, "__TEXT,__text", 13) ||
        (*flags == '"' && memchr(flags + 1, 'x', strcspn(flags + 1, "\""))))
        return SECTION_CODE;
    return strncmp(name, ".bss", 4) == 0 ? SECTION_ZEROS : SECTION_DATA;
}

static void track_section(struct parser *parser, struct item *item)
{
    const char *name = item->text, *operands = word_skip_blanks(name + word_get_length(name));
    enum item_section section;
    if (word_is_one_of(name, WORDS(".pushsection")) && parser->stack_depth < MAX_SECTION_DEPTH)
        parser->stack[parser->stack_depth++] = parser->section;
    if (word_is_one_of(name, WORDS(".section", ".pushsection")))
        section = classify_section(operands);
    else if (word_is_one_of(name, WORDS(".text", ".data", ".bss")))
        section = classify_section(name);
    else if (word_is_one_of(name, WORDS(".previous")))
        section = parser->previous_section;
    else if (word_is_one_of(name, WORDS(".popsection")) && parser->stack_depth)
        section = parser->stack[--parser->stack_depth];
    else if (word_is_one_of(name, WORDS("bc_body")))
        section = SECTION_CODE;
    else if (word_is_one_of(name, WORDS("bc_once", "bc_init", "bc_late_init", "bc_finish",
                                        "bc_check", "bc_text", "bc_at")))
        section = SECTION_STAGE;
    else
        return;
    parser->previous_section = parser->section;
    item->section = parser->section = section;
    if (section != SECTION_STAGE)
        item->kind = ITEM_METADATA;
}

static void add_statement(struct parser *parser, const char *text)
{
    struct listing *listing = parser->listing;
    struct item *item = add_item(parser, ITEM_DEFINITION, text, strlen(text));
    parser->macro_depth += word_is_one_of(text, WORDS(".macro"));
    if (parser->macro_depth) {
        parser->macro_depth -= word_is_one_of(text, WORDS(".endm"));
        item->is_in_macro = true;
        return;
    }
    item_classify_statement(item, listing->is_x86);
    track_section(parser, item);
    if (word_is_one_of(text, WORDS(".att_syntax", ".intel_syntax")))
        parser->syntax = item->text;
    listing->has_directives |= strncasecmp(text, "bc_", 3) == 0;
    listing->has_compiler_name |= word_is_one_of(text, WORDS(".ident"));
    parser->has_ended = word_is_one_of(text, WORDS(".end"));
    listing->item_count -= parser->has_ended;
}

/* Adds the labels and the statement in `pending`, and empties it. */
static void flush_statement(struct parser *parser, struct text *pending)
{
    const char *text = word_skip_blanks(text_string(pending));
    for (size_t length; (length = word_get_length(text));) {
        const char *colon = word_skip_blanks(text + length);
        if (*colon != ':')
            break;
        struct item *item = add_item(parser, parser->macro_depth ? ITEM_DEFINITION : ITEM_LABEL,
                                     text, (size_t)(colon + 1 - text));
        item->name = parser->macro_depth ? nullptr : item->text;
        text = word_skip_blanks(colon + 1);
    }
    if (*text)
        add_statement(parser, text);
    text_truncate(pending, 0);
}

static void add_comment(struct parser *parser, const char *text, size_t length, bool starts_line)
{
    bool is_for_preprocessor = starts_line && *text == '#' &&
                               parser->listing->source->language == LANGUAGE_GAS_CPP &&
                               word_is_one_of(word_skip_blanks(text + 1),
                                              WORDS("define", "undef", "include", "if", "ifdef",
                                                    "ifndef", "elif", "else", "endif"));
    while (is_for_preprocessor && text[length - 1] == '\\' && text[length])
        length += 1 + strcspn(text + length + 1, "\n");
    size_t start = is_for_preprocessor ? 0 : MIN(strspn(text, "#/*"), length);
    if (length >= start + 2 && !strncmp(text, "/*", 2))
        length -= 2;
    add_item(parser, is_for_preprocessor ? ITEM_DEFINITION : ITEM_COMMENT, text + start,
             length - start);
}

static void split_text(struct parser *parser, const char *text)
{
    struct listing *listing = parser->listing;
    SCOPED_TEXT pending = {};
    const char *cursor = text, *statement = text;
    for (size_t length; *cursor && !parser->has_ended; cursor += length) {
        /* On AArch64, a '#' after the start of a line marks an immediate. */
        bool starts_line = *cursor == '#' && cursor == word_skip_blanks(statement);
        bool is_immediate = *cursor == '#' && !listing->is_x86 && !starts_line;
        size_t span_length = is_immediate ? 0 : statement_get_span_length(cursor);
        length = MAX(span_length, 1);
        if (span_length && (*cursor == '#' || *cursor == '/')) {
            if (cursor[1] != '*' || *cursor == '#')
                flush_statement(parser, &pending);
            add_comment(parser, cursor, length, starts_line);
            const struct item *item = &listing->items[listing->item_count - 1];
            length = item->kind == ITEM_COMMENT ? length : MAX(length, strlen(item->text));
        } else if (*cursor == '\n' || *cursor == ';') {
            flush_statement(parser, &pending);
            statement = parser->has_ended ? statement : cursor + 1;
        } else {
            text_append(&pending, cursor, length);
        }
        for (size_t i = 0; i < length; i++)
            parser->line_number += cursor[i] == '\n';
    }
    listing->end_offset = parser->has_ended ? (size_t)(statement - text) : SIZE_MAX;
}

static int compare_names(const char *first, const char *second)
{
    size_t first_length = word_get_length(first), second_length = word_get_length(second);
    if (first_length != second_length)
        return first_length < second_length ? -1 : 1;
    return memcmp(first, second, first_length);
}

static int compare_symbols(const void *first, const void *second)
{
    return compare_names((*(const struct item *const *)first)->name,
                         (*(const struct item *const *)second)->name);
}

size_t listing_find_symbol(const struct listing *listing, const char *word)
{
    if (!listing->symbol_count || isdigit((unsigned char)*word))
        return NO_ITEM;
    const struct item *key = &(struct item){.name = word};
    const struct item *const *found = (const struct item *const *)bsearch(
        (const void *)&key, (const void *)listing->symbols, listing->symbol_count,
        sizeof(*listing->symbols), compare_symbols);
    return found ? (size_t)(*found - listing->items) : NO_ITEM;
}

static void index_symbols(struct listing *listing)
{
    struct item *items = listing->items;
    for (size_t i = 0; i < listing->item_count; i++)
        if (items[i].name)
            ARENA_PUSH(listing->arena, listing->symbols, listing->symbol_count, &items[i]);
    if (listing->symbol_count)
        qsort((void *)listing->symbols, listing->symbol_count, sizeof(*listing->symbols),
              compare_symbols);
    for (size_t i = 0; i < listing->item_count; i++) {
        const char *text = items[i].text;
        size_t index = items[i].branch ? listing_find_symbol(listing, items[i].target) : NO_ITEM;
        if (index != NO_ITEM) {
            items[index].is_branch_target = true;
            items[index].is_conditional_target |= items[i].branch == BRANCH_CONDITIONAL;
        }
        if (items[i].kind != ITEM_METADATA ||
            !word_is_one_of(text, WORDS(".globl", ".global", ".weak")))
            continue;
        index = listing_find_symbol(listing, word_skip_blanks(text + word_get_length(text)));
        if (index != NO_ITEM)
            items[index].is_global = listing->has_global_symbols = true;
    }
}

/*
 * Compiler Explorer hides the section directives, so its constants appear to be in code. They are
 * the data after a label to which nothing branches, unless an instruction follows directly.
 */
static void find_unsectioned_data(struct listing *listing)
{
    struct item *items = listing->items;
    for (size_t start = 0, end; start < listing->item_count; start = end) {
        end = start + 1;
        if (items[start].kind != ITEM_LABEL || items[start].section != SECTION_CODE ||
            items[start].is_branch_target)
            continue;
        size_t last = start;
        for (; end < listing->item_count && items[end].section == SECTION_CODE &&
               (items[end].kind == ITEM_DATA || items[end].kind == ITEM_COMMENT ||
                items[end].kind == ITEM_METADATA);
             end++)
            last = items[end].kind == ITEM_DATA ? end : last;
        if (last == start || (end < listing->item_count && item_is_code(&items[end])))
            continue;
        for (size_t i = start; i <= last; i++)
            items[i].section = SECTION_DATA;
        items[start].is_unsectioned = true;
    }
}

/* Returns the index of the first code. Marks the label before it, if no function label is there. */
static size_t find_entry(struct listing *listing)
{
    struct item *items = listing->items, *label = nullptr;
    bool has_function_label = false;
    size_t index = 0;
    for (; index < listing->item_count && !item_is_code(&items[index]); index++) {
        has_function_label |= item_is_function_label(&items[index]);
        if (items[index].kind == ITEM_LABEL && items[index].section == SECTION_CODE)
            label = &items[index];
    }
    if (label && !has_function_label)
        label->is_entry = !label->is_branch_target && !isdigit((unsigned char)*label->name);
    return index;
}

/* Data within a function, such as a jump table, forms a group inside the function's. */
static void find_groups(struct listing *listing)
{
    struct item *items = listing->items;
    size_t code_start = 0, data_start = 0, first_code = find_entry(listing);
    bool falls_through = false;
    for (size_t i = 0; i < listing->item_count; i++) {
        /* Hand-written code has labels within a function that are not local. */
        bool is_inner = (falls_through || items[i].is_conditional_target) && i > first_code;
        if (item_is_function_label(&items[i]) && (!is_inner || items[i].is_global))
            code_start = i;
        if (item_is_code(&items[i]))
            falls_through = (!items[i].branch || items[i].branch == BRANCH_CONDITIONAL) &&
                            !word_is_one_of(items[i].text, WORDS("ud2", "brk", "int3"));
        if (i == 0 || items[i].section != items[i - 1].section)
            data_start = i;
        items[i].group_start = items[i].section == SECTION_CODE ? code_start : data_start;
        items[items[i].group_start].group_end = i + 1;
    }
}

void listing_parse(struct compiler *compiler, const struct source *source, const char *text,
                   struct listing *listing)
{
    *listing = (struct listing){.arena = compiler->arena,
                                .source = source,
                                .is_x86 = compiler_get_isa(compiler) == &isa_x86_64};
    struct parser parser = {.listing = listing, .line_number = 1, .syntax = DIALECT_RESET};
    if (listing->is_x86) {
        enum syntax syntax =
            dialect_detect_syntax(statement_mask_comments(compiler->arena, text, false)).syntax;
        if (syntax == SYNTAX_ATT || syntax == SYNTAX_INTEL)
            parser.syntax = syntax == SYNTAX_ATT ? DIALECT_ATT : DIALECT_INTEL;
    }
    for (const char *line = source->text; *line; line += strcspn(line, "\n") + 1)
        ARENA_PUSH(compiler->arena, listing->lines, listing->line_count, line);
    split_text(&parser, text);
    index_symbols(listing);
    find_unsectioned_data(listing);
    find_groups(listing);
}
