/* Assembly text as a list of classified items, from which parts can be selected. */
#pragma once

#include "host/compiler/source/source.h"

#define NO_ITEM SIZE_MAX

enum item_kind {
    ITEM_COMMENT,
    ITEM_LABEL,
    ITEM_INSTRUCTION, /* or the use of a macro */
    ITEM_DATA,
    ITEM_ALIGNMENT,
    ITEM_CONTROL,    /* a directive that belongs to the code around it, such as .rept */
    ITEM_DEFINITION, /* a directive that every part may depend on, such as .set or .macro */
    ITEM_METADATA,   /* a directive that no part needs, such as .type or .section */
};

/* What the section of an item holds. */
enum item_section {
    SECTION_CODE,  /* .text or the body */
    SECTION_STAGE, /* another stage */
    SECTION_DATA,
    SECTION_ZEROS,
    SECTION_METADATA,
};

enum branch_kind { BRANCH_NONE, BRANCH_CONDITIONAL, BRANCH_JUMP, BRANCH_CALL, BRANCH_RETURN };

/* A comment without its delimiters, a label with its colon, or a statement. */
struct item {
    enum item_kind kind;
    enum item_section section;
    const char *text;
    const char *name;   /* the start of the symbol that it defines, or null */
    const char *syntax; /* the statement that selects its x86 syntax */
    size_t line_number;
    bool is_in_macro;
    bool is_unsectioned; /* it is data that the text has in a code section */

    enum branch_kind branch;
    const char *target; /* the start of a branch's last operand */
    bool is_entry;      /* it starts the code of a function whose name is missing from the text */
    bool is_branch_target, is_conditional_target, is_global;

    /* The items from here to `group_end` are kept together: a function, or adjacent data. */
    size_t group_start, group_end;
};

struct listing {
    struct arena *arena;
    const struct source *source;
    bool is_x86;
    struct item *items;
    size_t item_count;
    const struct item **symbols; /* the items that have a name, sorted by it */
    size_t symbol_count;
    const char **lines; /* the start of each line of the source */
    size_t line_count;
    size_t end_offset; /* of an .end directive in the text, or SIZE_MAX */
    bool has_directives, has_global_symbols;
    bool has_compiler_name; /* .ident */
};

/* Splits `text`, which has the lines of `source`, into `listing`. Any text is accepted. */
void listing_parse(struct compiler *compiler, const struct source *source, const char *text,
                   struct listing *listing);

/* Returns the index of the item that defines the symbol at the start of `word`, or NO_ITEM. */
size_t listing_find_symbol(const struct listing *listing, const char *word);

/* Returns true if `item` is a label in code that is not local, and so may start a function. */
bool item_is_function_label(const struct item *item);

/* Returns true if `item` is a part of the code that a region can hold, and emits bytes. */
static inline bool item_is_code(const struct item *item)
{
    return item->section == SECTION_CODE &&
           (item->kind == ITEM_INSTRUCTION || item->kind == ITEM_DATA);
}

/* For listing_parse(): sets the kind, name and branch of the statement `item`. */
void item_classify_statement(struct item *item, bool is_x86);

/* Returns true if `text` is evidently a listing of Microsoft's compiler. */
bool listing_is_masm(const char *text);

/* Returns a copy of `text` with MASM's comments and directives replaced, line by line. */
const char *listing_translate_masm(struct arena *arena, const char *text);

/*
 * Returns a copy of `text`, of the same length, in which demangled C++ names, as Compiler Explorer
 * shows them, are valid symbols.
 */
const char *listing_translate_names(struct arena *arena, const char *text);
