#include "host/compiler/syntax/rewrite.h"

#include "host/compiler/syntax/statement.h"
#include "lib/libc.h"

#include <ctype.h>
#include <search.h>

#define MAX_QUOTED 160

static const char *const size_words[] = {"byte",    "word",  "dword", "fword",   "qword",
                                         "mmword",  "tbyte", "oword", "xmmword", "ymmword",
                                         "zmmword", "near",  "far",   nullptr};

/* The state of rewriting one text. Positions are pointers into `masked`. */
struct edit {
    struct rewriter *rewriter;
    const char *text, *masked;
    const char *copied; /* the end of the text that has been copied to `out` */
    struct text *out;
    struct statement statement;
};

static const char *get_unmasked(const struct edit *edit, const char *position)
{
    return edit->text + (position - edit->masked);
}

static void insert_text(struct edit *edit, const char *position, const char *insertion)
{
    text_append(edit->out, get_unmasked(edit, edit->copied), (size_t)(position - edit->copied));
    text_add(edit->out, insertion);
    edit->copied = position;
}

/* Returns the statement's next identifier or number at or after `cursor`, or null. */
static const char *find_next_word(const struct edit *edit, const char *cursor)
{
    while (cursor < edit->statement.end && !word_get_length(cursor))
        cursor++;
    return cursor < edit->statement.end ? cursor : nullptr;
}

#define EACH_WORD(word, edit, from)                                                                \
    for (const char *word = find_next_word(edit, from); word;                                      \
         word = find_next_word(edit, word + word_get_length(word)))

static int compare_words(const void *first, const void *second)
{
    size_t first_length = word_get_length(first), second_length = word_get_length(second);
    if (first_length != second_length)
        return first_length < second_length ? -1 : 1;
    return strncasecmp(first, second, first_length);
}

static void add_name(void **names, const char *word)
{
    if (word_get_length(word) && !tsearch(word, names, compare_words))
        die("out of memory");
}

static void collect_names(struct edit *edit)
{
    struct rewriter *rewriter = edit->rewriter;
    for (const char *cursor = edit->masked; statement_read_next(&cursor, &edit->statement);) {
        const char *mnemonic = edit->statement.mnemonic;
        EACH_WORD (label, edit, edit->statement.start)
            if (label < mnemonic && !isdigit((unsigned char)*label))
                add_name(&rewriter->labels, label);
        if (word_is_one_of(mnemonic, WORDS(".macro")))
            add_name(&rewriter->macros, word_skip_blanks(mnemonic + word_get_length(mnemonic)));
    }
}

static bool is_location_counter(const char *word)
{
    return word_is_one_of(word, WORDS(".", "$", "$$"));
}

static bool is_label_reference(const struct rewriter *rewriter, const char *word)
{
    size_t digits = strspn(word, "0123456789");
    return is_location_counter(word) || tfind(word, &rewriter->labels, compare_words) ||
           (!rewriter->is_nasm && digits && word_is_one_of(word + digits, WORDS("b", "f")));
}

static bool has_label_subtraction(const struct edit *edit)
{
    for (const char *cursor = edit->statement.mnemonic; cursor < edit->statement.end; cursor++)
        if (*cursor == '-' &&
            is_label_reference(edit->rewriter, cursor + 1 + strspn(cursor + 1, " \t(%")))
            return true;
    return false;
}

static bool requests_near_form(const struct edit *edit)
{
    EACH_WORD (word, edit, edit->statement.mnemonic) {
        size_t length = word_get_length(word);
        bool is_disp32 = word_is_one_of(word, WORDS("disp32")) ||
                         (length > 4 && !strncasecmp(word + length - 4, ".d32", 4));
        if (edit->rewriter->is_nasm ? word_is_one_of(word, WORDS("near", "strict")) : is_disp32)
            return true;
    }
    return false;
}

static bool uses_location_counter(const struct edit *edit)
{
    EACH_WORD (word, edit, edit->statement.mnemonic)
        if (is_location_counter(word))
            return true;
    return false;
}

/*
 * NASM allows one statement on a line, so there a mark is a macro that takes the rest of the line.
 */
static void insert_mark(struct edit *edit, const char *mark)
{
    bool is_nasm = edit->rewriter->is_nasm;
    insert_text(edit, is_nasm ? edit->statement.start : edit->statement.mnemonic, mark);
    text_add(edit->out, is_nasm ? " " : "; ");
}

static void mark_statement(struct edit *edit)
{
    const char *mnemonic = edit->statement.mnemonic;
    bool aligns =
        word_is_one_of(mnemonic, WORDS(".align", ".balign", ".balignw", ".balignl", ".p2align",
                                       ".p2alignw", ".p2alignl", ".org", "align", "alignb"));
    bool subtracts = has_label_subtraction(edit) && !word_is_one_of(mnemonic, WORDS(".size"));
    /* A directive of NASM's preprocessor must start its line. */
    bool can_mark = *mnemonic != '%' && !word_is_one_of(mnemonic, WORDS(".elseif"));
    bool pins = can_mark && (aligns || (subtracts && uses_location_counter(edit)));
    edit->rewriter->subtracts_labels |= subtracts && !pins;
    if (pins)
        insert_mark(edit, MARK_PIN);
    else if (can_mark && requests_near_form(edit))
        insert_mark(edit, MARK_NEAR);
}

static bool reject_size_word(const struct edit *edit, const char *word, const char *remedy)
{
    const struct statement *statement = &edit->statement;
    return fail(edit->rewriter->error,
                "GNU as would read '%.*s' as a number and add it to the operand; %s\n    %.*s",
                (int)word_get_length(word), word, remedy,
                (int)MIN(statement->end - statement->mnemonic, MAX_QUOTED),
                get_unmasked(edit, statement->mnemonic));
}

/*
 * Adds `ptr` after `word` where it is needed. A size word is also a valid number of bytes, as in
 * `[rax + qword]` or `add rax, qword`.
 */
static bool complete_size_word(struct edit *edit, const char *word)
{
    const char *end = word + word_get_length(word), *next = word_skip_blanks(end);
    const char *before = word - 1; /* the mnemonic precedes it */
    while (isblank((unsigned char)*before))
        before--;
    char previous = *before;
    bool is_signed = *next == '+' || *next == '-';
    if (word_is_one_of(next, WORDS("ptr", "bcst")) || previous == '\\')
        return true;
    if (previous == '[' && is_signed)
        return reject_size_word(edit, word,
                                "write that number, or {disp8} or {disp32} before the "
                                "instruction for the size of a displacement");
    if (strchr("+-", previous) && *next == '[')
        return reject_size_word(edit, word, "write that number, or add 'ptr' after the size");
    if (strchr("+-*/([", previous) ||
        !(word_get_length(next) || is_signed || *next == '[' || *next == '(' || *next == '\\'))
        return true;
    char delimiter = next[strcspn(next, "[:\\,;\n")];
    if (!delimiter || !strchr("[:\\", delimiter))
        return !is_signed ||
               reject_size_word(edit, word, "remove it, since an immediate needs no size");
    insert_text(edit, end, " ptr");
    edit->rewriter->added_ptr_count++;
    return true;
}

/* Reads the unmasked text, because quoted macro arguments count too. */
static bool has_bare_size_word(const struct edit *edit)
{
    const char *end = get_unmasked(edit, edit->statement.end);
    for (const char *cursor = get_unmasked(edit, edit->statement.mnemonic); cursor < end;
         cursor += MAX(word_get_length(cursor), 1))
        if (word_is_one_of(cursor, size_words) &&
            !word_is_one_of(word_skip_blanks(cursor + word_get_length(cursor)),
                            WORDS("ptr", "bcst")))
            return true;
    return false;
}

static bool complete_size_words(struct edit *edit)
{
    struct rewriter *rewriter = edit->rewriter;
    const char *mnemonic = edit->statement.mnemonic;
    if (word_is_one_of(mnemonic, WORDS(".att_syntax", ".intel_syntax")))
        rewriter->att_syntax = word_is_one_of(mnemonic, WORDS(".att_syntax"));
    if (word_is_one_of(mnemonic, WORDS(".irp", ".macro")) ||
        tfind(mnemonic, &rewriter->macros, compare_words)) {
        rewriter->passes_size_word |= has_bare_size_word(edit);
        return true;
    }
    const char *operands = word_skip_blanks(mnemonic + word_get_length(mnemonic));
    if (rewriter->att_syntax || *mnemonic == '.' || *operands == '=' ||
        strncasecmp(mnemonic, "bc_", 3) == 0)
        return true;
    EACH_WORD (word, edit, operands) {
        const char *end = word + word_get_length(word);
        end += strncmp(end, "\\()", 3) == 0 ? 3 : 0;
        if (rewriter->completes_arguments && word[-1] == '\\' && *word_skip_blanks(end) == '[')
            insert_text(edit, end, " ptr");
        else if (word_is_one_of(word, size_words) && !complete_size_word(edit, word))
            return false;
    }
    return true;
}

static bool rewrite_include(struct edit *edit, const char *directive)
{
    struct rewriter *rewriter = edit->rewriter;
    const char *quote =
        word_skip_blanks(get_unmasked(edit, directive + word_get_length(directive)));
    if (!rewriter->redirect_include || (*quote != '"' && *quote != '\''))
        return true;
    size_t length = strcspn(quote + 1, (const char[]){*quote, '\n', '\\', '\0'});
    const char *position = edit->masked + (quote + 1 - edit->text);
    if (quote[1 + length] != *quote || position + length > edit->statement.end)
        return true;
    const char *path = arena_copy(rewriter->arena, quote + 1, length);
    if (!rewriter->redirect_include(rewriter, &path))
        return false;
    insert_text(edit, position, path);
    edit->copied += length;
    return true;
}

static bool rewrite_statement(struct edit *edit)
{
    const char *mnemonic = edit->statement.mnemonic;
    if (*mnemonic == '%' && word_is_one_of(mnemonic + 1, WORDS("include")))
        return rewrite_include(edit, mnemonic + 1);
    if (word_is_one_of(mnemonic, WORDS(".include")))
        return rewrite_include(edit, mnemonic);
    mark_statement(edit);
    return edit->rewriter->is_nasm || complete_size_words(edit);
}

bool rewrite_assembly(struct rewriter *rewriter, const char *text, struct text *out)
{
    const char *masked = statement_mask_comments(rewriter->arena, text, rewriter->is_nasm);
    struct edit edit = {
        .rewriter = rewriter, .text = text, .masked = masked, .copied = masked, .out = out};
    collect_names(&edit);
    for (const char *cursor = masked; statement_read_next(&cursor, &edit.statement);)
        if (!rewrite_statement(&edit))
            return false;
    text_add(out, get_unmasked(&edit, edit.copied));
    return true;
}

/* The arena owns the names. */
static void free_nothing(void *)
{
}

void rewriter_free(struct rewriter *rewriter)
{
    tdestroy(rewriter->labels, free_nothing);
    tdestroy(rewriter->macros, free_nothing);
}
