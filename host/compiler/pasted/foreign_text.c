/* Translates the listings of Microsoft's compiler and of Compiler Explorer, line by line. */
#include "host/compiler/pasted/listing.h"

#include <ctype.h>

bool listing_is_masm(const char *text)
{
    /* GNU as reads the text after a ';' as a statement, so this needs more than a ';'. */
    bool may_match = strstr(text, "PROC") || strstr(text, "$L");
    return (may_match &&
            word_match_pattern("^[^ \t#;/]+[ \t]+(PROC|ENDP)\\b|^\\$L[LN][0-9]+@[^ \t]*:", text, 0,
                               nullptr)) ||
           (*text == ';' &&
            word_match_pattern("^; *(Listing|Translated|Produced|Generated|https?:)", text, 0,
                               nullptr));
}

/* Appends the `length` bytes of `line`, which has no comment. */
static void translate_masm_line(const char *line, size_t length, struct text *out)
{
    const char *first = word_skip_blanks(line);
    size_t first_length = strcspn(first, " \t\n;");
    const char *second = word_skip_blanks(first + first_length);
    if (word_is_one_of(second, WORDS("proc")))
        text_printf(out, "%.*s:", (int)first_length, first);
    else if (!word_is_one_of(second, WORDS("segment", "ends", "endp", "db", "dw", "dd", "dq")) &&
             !word_is_one_of(first, WORDS("include", "includelib", "public", "extrn", "end", "npad",
                                          "db", "dw", "dd", "dq", "align", "org", "comm")))
        text_append(out, line, length);
}

const char *listing_translate_masm(struct arena *arena, const char *text)
{
    SCOPED_TEXT out = {};
    for (const char *line = text; *line; line += strcspn(line, "\n") + 1) {
        size_t start = out.length, length = strcspn(line, ";\n");
        translate_masm_line(line, length, &out);
        for (size_t i = start; i < out.length; i++)
            out.data[i] = strchr("@?", out.data[i]) ? '_' : out.data[i];
        if (line[length] == ';')
            text_printf(&out, "#%.*s", (int)strcspn(line + length + 1, "\n"), line + length + 1);
        text_add(&out, "\n");
    }
    return arena_copy(arena, text_string(&out), out.length);
}

/* Overloads often differ only in '*' and '&', so those stay distinct. */
static void make_symbol(char *start, const char *end)
{
    for (char *cursor = start; cursor < end; cursor++) {
        if (*cursor == '*' || *cursor == '&')
            *cursor = *cursor == '*' ? 'P' : 'R';
        else if (!isalnum((unsigned char)*cursor) && *cursor != '.' && *cursor != '$')
            *cursor = '_';
    }
}

/* Returns true if the text from `start` to `end` has parameters or a scope. */
static bool is_demangled_name(const char *start, const char *end)
{
    size_t length = (size_t)(end - start);
    return (isalpha((unsigned char)*start) || *start == '_' || *start == '(') &&
           !memchr(start, '%', length) && !memchr(start, ';', length) &&
           !word_is_one_of(start, WORDS("qword")) &&
           (memchr(start, '(', length) || memmem(start, length, "::", 2));
}

/* Translates each "SCOPE::" and "FUNCTION(PARAMETERS)::" in the operands of an instruction. */
static void translate_scopes(char *start, const char *end)
{
    for (char *scope; (scope = memmem(start, (size_t)(end - start), "::", 2)); start = scope + 2) {
        char *first = scope;
        for (size_t depth = 0; first > start && (depth || strchr(")>", first[-1])); first--)
            depth += (size_t)(!!strchr(")>", first[-1]) - !!strchr("(<", first[-1]));
        make_symbol(first, scope + 2);
    }
}

/* GCC 16 quotes every symbol in Intel syntax, since one may be spelt like a register. */
static void translate_quoted_names(char *line, const char *end)
{
    const char *first = word_skip_blanks(line);
    if (!strncasecmp(first, "bc_", 3) ||
        (*first == '.' &&
         !word_is_one_of(first, WORDS(".globl", ".weak", ".set", ".quad", ".long"))))
        return;
    for (char *open = line, *close; (open = memchr(open, '"', (size_t)(end - open))) &&
                                    (close = memchr(open + 1, '"', (size_t)(end - open - 1)));
         open = close + 1) {
        *close = '\0';
        if (open + 1 + word_get_length(open + 1) == close && !isa_x86_64.is_reserved(open + 1)) {
            *open = *close = ' ';
        } else {
            make_symbol(open, close + 1);
        }
    }
}

static void translate_line(char *line, char *end)
{
    const char *colon = line + word_get_length(line);
    /* A string may follow a label on the same line. */
    if (*colon != ':' || *word_skip_blanks(colon + 1) != '.')
        translate_quoted_names(line, end);
    while (end > line && isblank((unsigned char)end[-1]))
        end--;
    if (end > line && end[-1] == ':') {
        if (is_demangled_name(line, end - 1))
            make_symbol(line, end - 1);
        return;
    }
    const char *mnemonic = word_skip_blanks(line);
    if (mnemonic >= end || word_is_one_of(mnemonic, WORDS(".string", ".ascii", ".asciz")))
        return;
    char *operand = (char *)word_skip_blanks(mnemonic + word_get_length(mnemonic));
    if (operand >= end)
        return;
    if (end - operand > 4 && strncmp(end - 4, "@PLT", 4) == 0)
        end -= 4;
    if ((*mnemonic == 'j' || word_is_one_of(mnemonic, WORDS("call", "callq", "b", "bl"))) &&
        is_demangled_name(operand, end))
        make_symbol(operand, end);
    else if (!memchr(operand, '"', (size_t)(end - operand)))
        translate_scopes(operand, end);
}

const char *listing_translate_names(struct arena *arena, const char *text)
{
    char *copy = arena_copy(arena, text, strlen(text));
    for (char *line = copy; *line; line += strcspn(line, "\n") + 1) {
        size_t length = strcspn(line, "#\n");
        char *comment = memmem(line, length, "//", 2);
        translate_line(line, comment ? comment : line + length);
    }
    return copy;
}
