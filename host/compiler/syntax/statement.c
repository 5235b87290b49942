#include "host/compiler/syntax/statement.h"

#include "host/os/scoped.h"
#include "lib/libc.h"

#include <ctype.h>

size_t word_get_length(const char *text)
{
    size_t length = 0;
    while (isalnum((unsigned char)text[length]) || (text[length] && strchr("_.$", text[length])))
        length++;
    return length;
}

const char *word_find(const char *text, const char *word)
{
    size_t word_size = strlen(word);
    for (const char *cursor = text; *cursor;) {
        size_t length = word_get_length(cursor);
        if (length == word_size && length && memcmp(cursor, word, length) == 0)
            return cursor;
        cursor += MAX(length, 1);
    }
    return nullptr;
}

bool word_is_one_of(const char *text, const char *const *words)
{
    size_t length = word_get_length(text);
    for (; *words; words++)
        if (strncasecmp(*words, text, length) == 0 && !(*words)[length])
            return true;
    return false;
}

const char *word_skip_blanks(const char *text)
{
    return text + strspn(text, " \t");
}

static size_t get_string_length(const char *text, bool has_escapes)
{
    size_t length = 1;
    for (; text[length] && text[length] != '\n'; length++) {
        if (text[length] == *text)
            return length + 1;
        length += has_escapes && text[length] == '\\' && text[length + 1];
    }
    return length;
}

size_t statement_get_span_length(const char *text)
{
    if (*text == '#' || strncmp(text, "//", 2) == 0)
        return strcspn(text, "\n");
    if (strncmp(text, "/*", 2) == 0) {
        size_t length = 2;
        while (text[length] && strncmp(text + length, "*/", 2) != 0)
            length++;
        return text[length] ? length + 2 : length;
    }
    if (*text == '\'' && text[1] && text[1] != '\n') {
        size_t length = text[1] == '\\' && text[2] ? 3 : 2;
        return length + (text[length] == '\'');
    }
    return *text == '"' ? get_string_length(text, true) : 0;
}

static size_t get_nasm_span_length(const char *text)
{
    if (*text == ';')
        return strcspn(text, "\n");
    return strchr("'\"`", *text) ? get_string_length(text, *text == '`') : 0;
}

char *statement_mask_comments(struct arena *arena, const char *text, bool is_nasm)
{
    char *masked = arena_copy(arena, text, strlen(text));
    for (char *cursor = masked; *cursor;) {
        /* NASM joins a line that ends in a backslash to the next. */
        if (is_nasm && strncmp(cursor, "\\\n", 2) == 0)
            cursor[0] = cursor[1] = ' ';
        size_t length = is_nasm ? get_nasm_span_length(cursor) : statement_get_span_length(cursor);
        for (size_t i = 0; i < length; i++)
            cursor[i] = cursor[i] == '\n' ? '\n' : ' ';
        cursor += MAX(length, 1);
    }
    return masked;
}

bool statement_read_next(const char **cursor, struct statement *statement)
{
    if (!**cursor)
        return false;
    const char *mnemonic = statement->start = word_skip_blanks(*cursor);
    /* A label in a macro may contain \@, \name or %%. */
    for (const char *end = mnemonic;;) {
        size_t length = word_get_length(end) + strspn(end + word_get_length(end), "\\@%");
        end += length;
        if (length)
            continue;
        if (*word_skip_blanks(end) != ':' || end == mnemonic)
            break;
        mnemonic = end = word_skip_blanks(word_skip_blanks(end) + 1);
    }
    statement->mnemonic = mnemonic;
    statement->end = mnemonic + strcspn(mnemonic, ";\n");
    *cursor = statement->end + (*statement->end != '\0');
    return true;
}

bool word_match_pattern(const char *pattern, const char *text, size_t count, regmatch_t *groups)
{
    [[gnu::cleanup(regfree)]] regex_t regex;
    if (regcomp(&regex, pattern, REG_EXTENDED | REG_ICASE | REG_NEWLINE) != 0)
        die("out of memory");
    return regexec(&regex, text, count, groups, 0) == 0;
}

bool word_follows_pattern(const char *pattern, const char *text, const char *name)
{
    SCOPED_TEXT full_pattern = {};
    text_printf(&full_pattern, "(%s)%s\\b", pattern, name);
    return word_find(text, name) && word_match_pattern(full_pattern.data, text, 0, nullptr);
}
