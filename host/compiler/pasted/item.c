/* Classifies one statement of GNU as by its mnemonic. */
#include "host/compiler/pasted/listing.h"

#include <ctype.h>

static const char *const data_directives[] = {
    ".byte",   ".short",  ".value",   ".hword",   ".word",   ".int",   ".long",  ".quad",
    ".xword",  ".dword",  ".octa",    ".2byte",   ".4byte",  ".8byte", ".float", ".single",
    ".double", ".ascii",  ".asciz",   ".string",  ".zero",   ".space", ".skip",  ".fill",
    ".incbin", ".base64", ".uleb128", ".sleb128", ".tfloat", nullptr};

static const char *const metadata_directives[] = {
    ".file",       ".loc",      ".ident",       ".type",         ".size",
    ".globl",      ".global",   ".weak",        ".local",        ".hidden",
    ".protected",  ".internal", ".comm",        ".lcomm",        ".text",
    ".data",       ".bss",      ".section",     ".previous",     ".pushsection",
    ".popsection", ".symver",   ".variant_pcs", ".addrsig",      ".addrsig_sym",
    ".cg_profile", ".extern",   ".att_syntax",  ".intel_syntax", ".subsections_via_symbols",
    nullptr};

static const char *const definition_directives[] = {
    ".macro", ".purgem", ".altmacro", ".noaltmacro", ".include", ".arch", ".arch_extension",
    ".cpu",   ".else",   ".elseif",   ".endif",      ".unreq",   nullptr};

static const char *const a64_conditions[] = {"eq", "ne", "cs", "hs", "cc", "lo", "mi", "pl",   "vs",
                                             "vc", "hi", "ls", "ge", "lt", "gt", "le", nullptr};

static const char *skip_word(const char *text)
{
    return word_skip_blanks(text + word_get_length(text));
}

static enum branch_kind get_x86_branch_kind(const char *mnemonic)
{
    if (word_is_one_of(mnemonic, WORDS("ret", "retq")))
        return BRANCH_RETURN;
    if (word_is_one_of(mnemonic, WORDS("call", "callq")))
        return BRANCH_CALL;
    if (word_is_one_of(mnemonic, WORDS("jmp", "jmpq")))
        return BRANCH_JUMP;
    bool is_conditional = tolower((unsigned char)*mnemonic) == 'j' ||
                          word_is_one_of(mnemonic, WORDS("loop", "loope", "loopne"));
    return is_conditional ? BRANCH_CONDITIONAL : BRANCH_NONE;
}

static enum branch_kind get_a64_branch_kind(const char *mnemonic)
{
    if (word_is_one_of(mnemonic, WORDS("ret", "retaa", "retab")))
        return BRANCH_RETURN;
    if (word_is_one_of(mnemonic, WORDS("bl", "blr")))
        return BRANCH_CALL;
    if (word_is_one_of(mnemonic, WORDS("b", "br")))
        return BRANCH_JUMP;
    bool is_conditional = word_is_one_of(mnemonic, WORDS("cbz", "cbnz", "tbz", "tbnz")) ||
                          (tolower((unsigned char)*mnemonic) == 'b' &&
                           (mnemonic[1] == '.' || word_is_one_of(mnemonic + 1, a64_conditions)));
    return is_conditional ? BRANCH_CONDITIONAL : BRANCH_NONE;
}

static void classify_instruction(struct item *item, bool is_x86)
{
    const char *mnemonic = item->text;
    if (is_x86 && word_is_one_of(mnemonic, WORDS("rep", "repz", "notrack", "bnd")))
        mnemonic = skip_word(mnemonic);
    item->kind = ITEM_INSTRUCTION;
    item->branch = (is_x86 ? get_x86_branch_kind : get_a64_branch_kind)(mnemonic);
    const char *comma = is_x86 ? nullptr : strrchr(mnemonic, ',');
    item->target = comma ? word_skip_blanks(comma + 1) : skip_word(mnemonic);
    if (word_is_one_of(item->target, WORDS("short")))
        item->target = skip_word(item->target);
}

/* An assignment of the location counter, such as GCC's section anchors, is a label. */
static void classify_assignment(struct item *item, const char *name)
{
    item->name = name;
    item->kind = word_find(item->text, ".") ? ITEM_LABEL : ITEM_DEFINITION;
}

static enum item_kind get_directive_kind(const char *name)
{
    if (word_is_one_of(name, data_directives))
        return ITEM_DATA;
    if (word_is_one_of(name, WORDS(".inst", ".nops")))
        return ITEM_INSTRUCTION;
    if (word_is_one_of(name, WORDS(".align", ".p2align", ".balign", ".p2alignl", ".p2alignw")))
        return ITEM_ALIGNMENT;
    if (word_is_one_of(name, metadata_directives) || !strncmp(name, ".cfi_", 5))
        return ITEM_METADATA;
    bool is_definition =
        word_is_one_of(name, definition_directives) || !strncasecmp(name, ".if", 3);
    return is_definition ? ITEM_DEFINITION : ITEM_CONTROL;
}

void item_classify_statement(struct item *item, bool is_x86)
{
    const char *text = item->text, *operands = skip_word(text);
    if (*operands == '=')
        classify_assignment(item, text);
    else if (word_is_one_of(text, WORDS(".set", ".equ", ".equiv", ".eqv")))
        classify_assignment(item, operands);
    else if (*text == '.')
        item->kind = get_directive_kind(text);
    else if (word_is_one_of(text, WORDS("bc_repeat", "bc_end", "bc_align", "bc_once", "bc_init",
                                        "bc_late_init", "bc_body", "bc_finish", "bc_check",
                                        "bc_text", "bc_at")))
        item->kind = ITEM_CONTROL;
    else if (word_is_one_of(operands, WORDS(".req")) ||
             (!strncasecmp(text, "bc_", 3) &&
              !word_is_one_of(text, WORDS("bc_set", "bc_pause", "bc_resume", "bc_sleep"))))
        item->kind = ITEM_DEFINITION;
    else
        classify_instruction(item, is_x86);
}

bool item_is_function_label(const struct item *item)
{
    if (item->kind != ITEM_LABEL || item->section != SECTION_CODE)
        return false;
    const char *name = item->name;
    bool is_local = strchr(".$", *name) || isdigit((unsigned char)*name) ||
                    (*name == 'L' && (isdigit((unsigned char)name[1]) || !strncmp(name, "LBB", 3)));
    return !is_local || item->is_entry;
}
