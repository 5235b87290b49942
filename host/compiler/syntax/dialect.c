#include "host/compiler/syntax/dialect.h"

#include "host/compiler/syntax/statement.h"
#include "lib/encode.h"
#include "lib/libc.h"

#include <ctype.h>

#define MAX_BINARY_LABEL_DIGITS 12

/* The state of translating one text. Positions are pointers into `masked`. */
struct edit {
    struct dialect *dialect;
    const char *text, *masked;
    const char *copied; /* the end of the text that has been copied to `out` */
    struct text *out;
    struct statement statement;
    bool names_register_31; /* the text may define x31 or w31 as a symbol */
    /* For each local label of the digits 0 and 1, by its value in binary: it has been defined. */
    bool has_binary_label[1 << MAX_BINARY_LABEL_DIGITS];
};

/* Replaces the `length` bytes at `position` by `replacement`. */
static void replace_text(struct edit *edit, const char *position, size_t length,
                         const char *replacement)
{
    text_append(edit->out, edit->text + (edit->copied - edit->masked),
                (size_t)(position - edit->copied));
    text_add(edit->out, replacement);
    edit->copied = position + length;
}

/* Replaces the statement, except for its labels. The newlines of a comment in it remain. */
static void replace_statement(struct edit *edit, const char *replacement)
{
    const struct statement *statement = &edit->statement;
    const char *text = edit->text + (statement->mnemonic - edit->masked), *cursor = text;
    while (cursor < text + (statement->end - statement->mnemonic) && strncmp(cursor, "/*", 2) != 0)
        cursor += MAX(statement_get_span_length(cursor), 1);
    replace_text(edit, statement->mnemonic, (size_t)(cursor - text), replacement);
}

/* Selects the syntax of the statements from `masked` on, with a directive at the end of `out`. */
static bool select_syntax(struct dialect *dialect, const char *masked, struct text *out)
{
    struct syntax_evidence evidence = dialect_detect_syntax(masked);
    if (evidence.syntax == SYNTAX_MIXED) {
        dialect->error_token =
            arena_copy(dialect->arena, evidence.intel_word, word_get_length(evidence.intel_word));
        return fail(dialect->error,
                    "the text mixes AT&T syntax (%%%.*s) and Intel syntax (%s); write one, or "
                    "switch with " DIALECT_ATT " and " DIALECT_INTEL,
                    (int)word_get_length(evidence.att_word), evidence.att_word,
                    dialect->error_token);
    }
    bool is_unknown = evidence.syntax == SYNTAX_UNKNOWN;
    bool is_att = is_unknown ? dialect->prefers_att : evidence.syntax == SYNTAX_ATT;
    dialect->has_unknown_syntax |= is_unknown;
    if (is_att != dialect->is_att)
        text_add(out, is_att ? DIALECT_ATT "; " : DIALECT_INTEL "; ");
    dialect->is_att = is_att;
    return true;
}

static bool translate_marker(struct edit *edit)
{
    struct dialect *dialect = edit->dialect;
    const struct statement *statement = &edit->statement;
    bool is_reset = word_is_one_of(statement->mnemonic, WORDS(DIALECT_RESET));
    replace_statement(edit, "");
    if (!dialect->is_x86 || (dialect->has_directive && !is_reset))
        return true;
    if (dialect->has_directive) {
        text_add(edit->out, DIALECT_INTEL "; ");
        dialect->has_directive = dialect->is_att = false;
    }
    return select_syntax(dialect, statement->end, edit->out);
}

/* .base64 "TEXT" is newer than binutils 2.40. */
static void translate_base64(struct edit *edit, const char *operand)
{
    struct arena *arena = edit->dialect->arena;
    const char *text = word_skip_blanks(edit->text + (operand - edit->masked));
    size_t size, length = *text == '"' ? strcspn(text + 1, "\"\n") : 0;
    if (!length || text[length + 1] != '"' || *word_skip_blanks(text + length + 2) == ',')
        return;
    const uint8_t *bytes =
        base64_decode(arena, arena_copy(arena, text + 1, strcspn(text + 1, "=\"")), &size);
    if (!bytes)
        return;
    replace_statement(edit, ".byte ");
    for (size_t i = 0; i < size; i++)
        text_printf(edit->out, i ? ",%u" : "%u", bytes[i]);
}

/* Returns true for a directive that GNU as rejects, and that affects neither code nor data. */
static bool is_droppable(struct dialect *dialect, const char *name, const char *operand)
{
    dialect->has_frame |=
        word_is_one_of(name, WORDS(".cfi_startproc", ".cfi_sections", ".include"));
    dialect->has_file_table |=
        word_is_one_of(name, WORDS(".include")) ||
        (word_is_one_of(name, WORDS(".file")) && isdigit((unsigned char)*operand));
    if (strncasecmp(name, ".cfi_", 5) == 0)
        return !dialect->has_frame;
    if (word_is_one_of(name, WORDS(".loc")))
        return !dialect->has_file_table;
    return !strncmp(name, ".cv_", 4) || !strncmp(name, ".seh_", 5) ||
           word_is_one_of(name, WORDS(".addrsig", ".addrsig_sym", ".cg_profile", ".prefalign",
                                      ".aeabi_subsection", ".aeabi_attribute"));
}

static void translate_directive(struct edit *edit)
{
    struct dialect *dialect = edit->dialect;
    const char *name = edit->statement.mnemonic, *end = name + word_get_length(name);
    const char *type = memmem(end, (size_t)(edit->statement.end - end), "@llvm_", 6);
    if (word_is_one_of(name, WORDS(".att_syntax", ".intel_syntax"))) {
        dialect->is_att = word_is_one_of(name, WORDS(".att_syntax"));
        dialect->has_directive = true;
        /* Without an argument, GNU as requires a '%' before each register, and LLVM does not. */
        if (!dialect->is_att && word_skip_blanks(end) == edit->statement.end) {
            struct syntax_evidence evidence = dialect_detect_syntax(edit->statement.end);
            if (evidence.intel_word && !evidence.att_word)
                replace_text(edit, end, 0, " noprefix");
        }
    } else if (word_is_one_of(name, WORDS(".base64"))) {
        translate_base64(edit, end);
    } else if (type && word_is_one_of(name, WORDS(".section"))) {
        replace_text(edit, type + 1, word_get_length(type + 1), "progbits");
    } else if (is_droppable(dialect, name, word_skip_blanks(end))) {
        replace_statement(edit, "");
    }
}

/* Returns the entry of `has_binary_label` for the `length` digits at `word`, or null. */
static bool *find_binary_label(struct edit *edit, const char *word, size_t length)
{
    if (!length || length > MAX_BINARY_LABEL_DIGITS || strspn(word, "01") != length)
        return nullptr;
    return &edit->has_binary_label[strtoul(arena_copy(edit->dialect->arena, word, length), nullptr,
                                           2)];
}

/* Translates 10h and 101b, unless that refers to the local label 101. */
static void translate_number(struct edit *edit, const char *word)
{
    size_t length = word_get_length(word) - 1;
    bool is_hex = tolower((unsigned char)word[length]) == 'h' &&
                  strspn(word, "0123456789abcdefABCDEF") == length;
    bool is_binary = word[length] == 'b' && length > 1 && strspn(word, "01") == length;
    const bool *is_label = is_binary ? find_binary_label(edit, word, length) : nullptr;
    if (!is_hex && (!is_binary || (is_label && *is_label)))
        return;
    replace_text(edit, word, 0, is_hex ? "0x" : "0b");
    replace_text(edit, word + length, 1, "");
}

static void translate_operands(struct edit *edit)
{
    const char *mnemonic = edit->statement.mnemonic;
    bool is_att = edit->dialect->is_att, is_set = word_is_one_of(mnemonic, WORDS("bc_set"));
    if (word_is_one_of(mnemonic, WORDS(".section", ".pushsection", ".macro", ".irp", ".irpc",
                                       ".ifc", ".ifnc", ".file", ".arch")) ||
        (!is_set && strncasecmp(mnemonic, "bc_", 3) == 0))
        return;
    for (const char *cursor = mnemonic + word_get_length(mnemonic); cursor < edit->statement.end;) {
        size_t length = word_get_length(cursor);
        if (is_att && *cursor == '$') {
            length = 1;
            if (is_set)
                replace_text(edit, cursor, 1, "");
        } else if (isdigit((unsigned char)*cursor) && cursor[-1] != '\\' && cursor[-1] != '@' &&
                   cursor[-1] != ')') {
            translate_number(edit, cursor);
        } else if (is_att && *cursor == '{' && tolower((unsigned char)cursor[1]) == 'k' &&
                   isdigit((unsigned char)cursor[2])) {
            replace_text(edit, cursor + 1, 0, "%");
        } else if (is_att && strncmp(cursor, "()", 2) == 0 && isdigit((unsigned char)cursor[-1])) {
            replace_text(edit, cursor, 2, "");
        }
        cursor += MAX(length, 1);
    }
}

/* LLVM also calls the zero register X31, and takes a number of bytes as the operand of adrp. */
static void translate_a64_operands(struct edit *edit)
{
    const struct statement *statement = &edit->statement;
    const char *cursor = statement->mnemonic;
    for (; cursor < statement->end; cursor += MAX(word_get_length(cursor), 1)) {
        if (word_is_one_of(cursor, WORDS("x31", "w31")) && !edit->names_register_31)
            replace_text(edit, cursor + 1, 2, "zr");
        const char *text = edit->text + (cursor - edit->masked);
        if (*text == '#' && isdigit((unsigned char)text[1 + (text[1] == '-')]) &&
            word_is_one_of(statement->mnemonic, WORDS("adrp"))) {
            replace_text(edit, cursor, 1, ". + ");
            return;
        }
    }
}

static void collect_binary_labels(struct edit *edit)
{
    struct statement *statement = &edit->statement;
    for (const char *cursor = edit->masked; statement_read_next(&cursor, statement);) {
        for (const char *label = statement->start; label < statement->mnemonic;
             label += MAX(word_get_length(label), 1)) {
            bool *is_defined = find_binary_label(edit, label, word_get_length(label));
            if (is_defined)
                *is_defined = true;
        }
    }
}

static bool translate_statement(struct edit *edit)
{
    const char *mnemonic = edit->statement.mnemonic;
    if (word_is_one_of(mnemonic, WORDS(DIALECT_DETECT, DIALECT_RESET)))
        return translate_marker(edit);
    if (*mnemonic == '.')
        translate_directive(edit);
    if (edit->dialect->is_x86 && edit->copied <= mnemonic)
        translate_operands(edit);
    else if (!edit->dialect->is_x86 && *mnemonic != '.')
        translate_a64_operands(edit);
    return true;
}

/* Returns a copy of `text` in which "##" starts each comment that started with "//". */
static const char *translate_comments(struct arena *arena, const char *text)
{
    char *copy = arena_copy(arena, text, strlen(text));
    for (char *cursor = copy; *cursor; cursor += MAX(statement_get_span_length(cursor), 1))
        if (strncmp(cursor, "//", 2) == 0)
            cursor[0] = cursor[1] = '#';
    return copy;
}

bool dialect_translate_text(struct dialect *dialect, const char *text, bool detects_syntax,
                            struct text *out)
{
    if (dialect->is_x86)
        text = translate_comments(dialect->arena, text);
    const char *masked = statement_mask_comments(dialect->arena, text, false);
    struct edit edit = {
        .dialect = dialect, .text = text, .masked = masked, .copied = masked, .out = out};
    if (detects_syntax && dialect->is_x86 && !dialect->has_directive) {
        /* A line directive must start its line, so the syntax goes before the first statement. */
        const char *first = masked + strspn(masked, " \t\n");
        while (first > masked && first[-1] != '\n')
            first--;
        replace_text(&edit, first, 0, "");
        if (!select_syntax(dialect, first, out))
            return false;
    }
    edit.names_register_31 =
        !dialect->is_x86 && (strcasestr(masked, "x31") || strcasestr(masked, "w31")) &&
        word_match_pattern("\\b[xw]31[ \t]*(:|=|\\.req)|(\\.set|\\.equ|bc_[a-z]+)[ \t]+[xw]31\\b",
                           masked, 0, nullptr);
    collect_binary_labels(&edit);
    for (const char *cursor = masked; statement_read_next(&cursor, &edit.statement);)
        if (!translate_statement(&edit))
            return false;
    text_add(out, text + (edit.copied - masked));
    return true;
}
