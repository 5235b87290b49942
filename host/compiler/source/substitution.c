#include "host/compiler/source/substitution.h"

#include "host/compiler/source/c_text.h"

#include <ctype.h>

struct scanner {
    const struct substitution *substitutions;
    size_t substitution_count;
    const char *text, *masked; /* of the same length */
    const char *cursor;        /* in `masked` */
    bool is_c;
    bool in_conditional; /* the statement is an #if, .if or %if */
};

/* On AArch64, # marks an immediate. In a .S file, it starts the preprocessor's lines. */
static char *mask_assembly(struct compiler *compiler, enum language language, const char *text)
{
    char *copy = arena_copy(compiler->arena, text, strlen(text));
    bool is_line_start = true;
    for (char *cursor = copy; *cursor; cursor++) {
        if (*cursor == '#' && (is_line_start ? language == LANGUAGE_GAS_CPP
                                             : compiler_get_isa(compiler) != &isa_x86_64))
            *cursor = is_line_start ? '.' : ' ';
        is_line_start = *cursor == '\n' || (is_line_start && isblank((unsigned char)*cursor));
    }
    return statement_mask_comments(compiler->arena, copy, language == LANGUAGE_NASM);
}

static struct scanner create_scanner(struct compiler *compiler, enum language language,
                                     const char *text, const struct substitution *substitutions,
                                     size_t count)
{
    bool is_c = language_is_c_family(language);
    const char *masked = is_c ? c_text_mask_comments(compiler->arena, text)
                              : mask_assembly(compiler, language, text);
    return (struct scanner){substitutions, count, text, masked, masked, .is_c = is_c};
}

static size_t get_token_length(const char *text)
{
    size_t length = 0;
    while (isalnum((unsigned char)text[length]) || text[length] == '_')
        length++;
    return length;
}

static const struct substitution *find_substitution(const struct scanner *scanner,
                                                    const char *token, size_t length)
{
    for (size_t i = 0; i < scanner->substitution_count; i++)
        if (strncmp(scanner->substitutions[i].name, token, length) == 0 &&
            !scanner->substitutions[i].name[length])
            return &scanner->substitutions[i];
    return nullptr;
}

/* Returns true if `token` is the name of a directive, as in `.type`, `%if` or `# define`. */
static bool is_directive(const struct scanner *scanner, const char *token)
{
    const char *before = token;
    while (before > scanner->masked && isblank((unsigned char)before[-1]))
        before--;
    if (before == scanner->masked || !strchr(scanner->is_c ? "#" : ".%", *--before))
        return false;
    while (before > scanner->masked && isblank((unsigned char)before[-1]))
        before--;
    return before == scanner->masked || strchr(";:\n", before[-1]);
}

/* Advances to the next token that a parameter may be in. Returns its length, or 0 at the end. */
static size_t find_next_token(struct scanner *scanner)
{
    for (const char *start; *(start = scanner->cursor);) {
        size_t length = get_token_length(start);
        bool is_continued = start > scanner->masked && start[-1] == '\\';
        scanner->in_conditional &= *start != ';' && (*start != '\n' || is_continued);
        if (length && is_directive(scanner, start)) {
            scanner->in_conditional = word_is_one_of(start, WORDS("if", "elif", "elseif"));
            length = word_is_one_of(start, WORDS("include")) ? strcspn(start, ";\n") : length;
        } else if (length && word_is_one_of(start, WORDS("bc_param"))) {
            length = strcspn(start, ";\n");
        } else if (length) {
            return length;
        }
        scanner->cursor += MAX(length, 1);
    }
    return 0;
}

static const char *get_operand(struct arena *arena, const struct scanner *scanner,
                               const char *token, size_t length, bool *has_param)
{
    const struct substitution *substitution = find_substitution(scanner, token, length);
    bool is_word = substitution && !substitution->is_number;
    *has_param |= is_word;
    return is_word ? substitution->text : arena_copy(arena, token, length);
}

/*
 * The preprocessor takes any two undefined names as equal, so `NAME == word` is evaluated here.
 * Returns the length of that comparison, or 0 if there is none at the cursor.
 */
static size_t evaluate_comparison(struct arena *arena, const struct scanner *scanner,
                                  const char **result)
{
    const char *left = scanner->cursor, *symbol = word_skip_blanks(left + word_get_length(left));
    if (!scanner->in_conditional ||
        (strncmp(symbol, "==", 2) != 0 && strncmp(symbol, "!=", 2) != 0))
        return 0;
    const char *right = word_skip_blanks(symbol + 2);
    size_t length = strcspn(right, " \t\n;()&|\\");
    bool has_param = false;
    bool is_equal = strcmp(get_operand(arena, scanner, left, word_get_length(left), &has_param),
                           get_operand(arena, scanner, right, length, &has_param)) == 0;
    *result = arena_printf(arena, "0 %.2s %d", symbol, !is_equal);
    return has_param && length ? (size_t)(right + length - left) : 0;
}

static const char *substitute_text(struct arena *arena, struct scanner scanner)
{
    SCOPED_TEXT out = {};
    size_t copied = 0;
    for (size_t length; (length = find_next_token(&scanner)); scanner.cursor += length) {
        const struct substitution *substitution =
            find_substitution(&scanner, scanner.cursor, length);
        const char *result;
        size_t comparison_length = evaluate_comparison(arena, &scanner, &result);
        if (!substitution && !comparison_length)
            continue;
        size_t offset = (size_t)(scanner.cursor - scanner.masked);
        text_append(&out, scanner.text + copied, offset - copied);
        text_add(&out, comparison_length ? result : substitution->text);
        length = comparison_length ?: length;
        copied = offset + length;
    }
    return arena_printf(arena, "%s%s", text_string(&out), scanner.text + copied);
}

bool substitution_has_name(struct compiler *compiler, const struct source *source, const char *name)
{
    const char *text = source->input ?: source->text;
    if (!strstr(text, name))
        return false;
    const struct substitution substitution = {.name = name};
    struct scanner scanner = create_scanner(compiler, source->language, text, &substitution, 1);
    for (size_t length; (length = find_next_token(&scanner)); scanner.cursor += length)
        if (find_substitution(&scanner, scanner.cursor, length))
            return true;
    return false;
}

const struct source *substitution_apply(struct compiler *compiler, const struct source *source,
                                        const struct substitution *substitutions, size_t count)
{
    if (count == 0)
        return source;
    struct source *copy = arena_alloc(compiler->arena, sizeof(*copy));
    *copy = *source;
    for (size_t i = 0; i < count; i++)
        copy->has_words |= !substitutions[i].is_number;
    const char **texts[] = {&copy->text, &copy->input};
    for (size_t i = 0; i < ARRAY_SIZE(texts); i++)
        if (*texts[i])
            *texts[i] =
                substitute_text(compiler->arena, create_scanner(compiler, source->language,
                                                                *texts[i], substitutions, count));
    return copy;
}
