#include "bench/syntax/statement_parser.h"

#include "lib/libc.h"
#include "lib/parse.h"
#include "lib/unicode.h"

#define MAX_NAME_LENGTH 64
#define MAX_TEXT_LENGTH 400

/* Maps the spaces and quotes of word processors, web pages and DOS editors to ASCII. */
static uint32_t normalize_char(uint32_t code)
{
    if (code == '\t' || code == '\f' || code == 0x1a || code == 0xa0 || code == 0xfeff)
        return ' ';
    if (code == 0x2018 || code == 0x2019)
        return '\'';
    if (code == 0x201c || code == 0x201d)
        return '"';
    return code == '\r' ? '\n' : code;
}

bool statement_parser_init(struct statement_parser *parser, struct arena *arena, const char *source,
                           const void *bytes, size_t size, struct error *error)
{
    if (size > STATEMENT_FILE_MAX_BYTES)
        return fail(error, "%s: a measurement or rule file may have at most %lu KiB", source,
                    STATEMENT_FILE_MAX_BYTES / KiB);
    struct text decoded = {}, text = {};
    unicode_decode(&decoded, bytes, size);
    bool is_text = strlen(text_string(&decoded)) == decoded.length;
    for (const char *at = text_string(&decoded); *at;) {
        at += at[0] == '\r' && at[1] == '\n';
        utf8_append(&text, normalize_char(utf8_next(&at)));
    }
    *parser = (struct statement_parser){.arena = arena, .error = error, .source = source};
    parser->unread = arena_copy(arena, text_string(&text), text.length);
    text_free(&decoded);
    text_free(&text);
    return is_text || fail(error, "%s is not text; save it as UTF-8", source);
}

/*
 * Overwrites a comment with spaces. #name, as in #slots, is a constant unless it starts the line.
 */
static void blank_comment(char *line, const char *end)
{
    for (char *at = line; at < end; at++)
        if (*at == '#' && (at == line || (at[-1] == ' ' && (at + 1 == end || at[1] == ' '))))
            memset(at, ' ', (size_t)(end - at));
}

static bool starts_with(const char *line, const char *word)
{
    return strncasecmp(line, word, strlen(word)) == 0;
}

static bool ends_in_formula(const char *line, const char *end)
{
    if (starts_with(line, "try ") || starts_with(line, "rule ") || starts_with(line, "about "))
        return false;
    const char *at = line;
    while (at < end && *at != ':' && *at != '=')
        at++;
    return (at < end && *at == '=') || starts_with(line, "when ") || starts_with(line, "doubt ");
}

static bool is_continued(const char *line, const char *end)
{
    return strchr("+-*/(,&|", end[-1]) || (end - line > 4 && starts_with(end - 4, " and")) ||
           (end - line > 3 && starts_with(end - 3, " or"));
}

bool statement_parser_next(struct statement_parser *parser)
{
    char *last = nullptr;
    bool has_formula = false;
    for (parser->cursor = nullptr; *parser->unread;) {
        char *line = parser->unread + strspn(parser->unread, " ");
        char *end = line + strcspn(line, "\n");
        parser->unread = end + (*end != '\0');
        parser->lines_read++;
        blank_comment(line, end);
        if (*end)
            *end = ' ';
        while (end > line && end[-1] == ' ')
            end--;
        if (end == line)
            continue;
        if (!parser->cursor) {
            parser->cursor = line;
            parser->line_number = parser->lines_read;
            has_formula = ends_in_formula(line, end);
        }
        last = end;
        if (!has_formula || !is_continued(line, end))
            break;
    }
    if (last)
        *last = '\0';
    return last;
}

static bool is_name_char(char character)
{
    return digit_value(character) < 36 || character == '_' || character == '.';
}

static void advance_cursor(struct statement_parser *parser, size_t length)
{
    parser->cursor += length + strspn(parser->cursor + length, " ");
}

bool statement_accept(struct statement_parser *parser, const char *token)
{
    size_t length = strlen(token);
    if (strncasecmp(parser->cursor, token, length) != 0 ||
        (is_name_char(*token) && is_name_char(parser->cursor[length])))
        return false;
    advance_cursor(parser, length);
    return true;
}

const char *statement_parse_word(struct statement_parser *parser, const char *delimiters)
{
    size_t length = 0;
    parser->cursor += strspn(parser->cursor, ", ");
    while (!strchr(", ", parser->cursor[length]) && !strchr(delimiters, parser->cursor[length]))
        length++;
    const char *word = arena_copy(parser->arena, parser->cursor, length);
    advance_cursor(parser, length);
    return word;
}

const char *statement_parse_name(struct statement_parser *parser)
{
    const char *name = statement_parse_word(parser, ":=%");
    size_t length = 0;
    while (is_name_char(name[length]))
        length++;
    if (!name[0])
        return fail_null(parser->error, "a name is missing");
    if (name[length] || digit_value(name[0]) < 10 || length > MAX_NAME_LENGTH)
        return fail_null(parser->error,
                         "'%.80s' is not a name: a letter, and then up to %d letters, digits or _",
                         name, MAX_NAME_LENGTH - 1);
    return name;
}

const char *statement_parse_text(struct statement_parser *parser)
{
    const char *text = parser->cursor;
    size_t length = strlen(text);
    parser->cursor += length;
    if (length > 0 && length <= MAX_TEXT_LENGTH)
        return text;
    return fail_null(parser->error, "expected a text of 1 to %d characters", MAX_TEXT_LENGTH);
}

const struct formula *statement_parse_formula(struct statement_parser *parser)
{
    const char *text = parser->cursor;
    parser->cursor += strlen(text);
    return formula_parse(parser->arena, text, parser->error);
}

bool statement_expect_end(const struct statement_parser *parser)
{
    return !*parser->cursor || fail(parser->error, "'%.40s' has no meaning here", parser->cursor);
}

bool statement_add_error_location(const struct statement_parser *parser)
{
    return fail_in(parser->error, "%s:%u", parser->source, parser->line_number);
}
