#include "bench/syntax/argv.h"

#include "lib/libc.h"
#include "lib/unicode.h"

/* Word processors and web pages insert these in place of ASCII spaces and quotes. */
#define NO_BREAK_SPACE 0xa0
#define BYTE_ORDER_MARK 0xfeff
#define LEFT_SINGLE_QUOTE 0x2018
#define LEFT_DOUBLE_QUOTE 0x201c
/* DOS editors end a file with it. */
#define SUBSTITUTE 0x1a

struct splitter {
    const char *cursor;
    unsigned line_number;
};

static uint32_t peek_char(const struct splitter *splitter)
{
    const char *at = splitter->cursor;
    return utf8_next(&at);
}

/* Consumes one character, and appends it to `word` unless that is null. Line ends become LF. */
static void consume_char(struct splitter *splitter, struct text *word)
{
    const char *start = splitter->cursor;
    uint32_t code = utf8_next(&splitter->cursor);
    if (code == '\r' && *splitter->cursor == '\n')
        splitter->cursor++;
    bool is_line_end = code == '\r' || code == '\n';
    splitter->line_number += is_line_end;
    if (word)
        text_append(word, is_line_end ? "\n" : start,
                    is_line_end ? 1 : (size_t)(splitter->cursor - start));
}

/* Appends a run of ASCII without quotes or line ends to `word`. A program has megabytes of it. */
static void consume_plain_text(struct splitter *splitter, struct text *word)
{
    const char *start = splitter->cursor, *end = start;
    while ((signed char)*end > '\'')
        end++;
    text_append(word, start, (size_t)(end - start));
    splitter->cursor = end;
}

static bool is_space(uint32_t code)
{
    return code == ' ' || (code >= '\t' && code <= '\r') || code == NO_BREAK_SPACE ||
           code == BYTE_ORDER_MARK || code == SUBSTITUTE;
}

static uint32_t get_closing_quote(uint32_t code)
{
    if (code == LEFT_SINGLE_QUOTE || code == LEFT_DOUBLE_QUOTE)
        return code + 1;
    return code == '\'' || code == '"' ? code : 0;
}

/* Appends the next argument, unquoted, to `word`. Returns false if a quote is not closed. */
static bool read_word(struct splitter *splitter, struct text *word)
{
    while (*splitter->cursor && !is_space(peek_char(splitter))) {
        uint32_t closing_quote = get_closing_quote(peek_char(splitter));
        consume_char(splitter, closing_quote ? nullptr : word);
        if (!closing_quote)
            continue;
        for (consume_plain_text(splitter, word);
             *splitter->cursor && peek_char(splitter) != closing_quote;
             consume_plain_text(splitter, word))
            consume_char(splitter, word);
        if (!*splitter->cursor)
            return false;
        consume_char(splitter, nullptr);
    }
    return true;
}

static bool split_text(struct arena *arena, const char *text, struct argv *argv,
                       struct error *error)
{
    struct splitter splitter = {.cursor = text, .line_number = 1};
    struct text word = {};
    bool is_closed = true;
    while (is_closed && *splitter.cursor) {
        if (is_space(peek_char(&splitter))) {
            consume_char(&splitter, nullptr);
        } else if (*splitter.cursor == '#') {
            splitter.cursor += strcspn(splitter.cursor, "\r\n");
        } else {
            size_t count = argv->count;
            ARENA_PUSH(arena, argv->line_numbers, count, splitter.line_number);
            text_truncate(&word, 0);
            is_closed = read_word(&splitter, &word);
            ARENA_PUSH(arena, argv->items, argv->count, arena_copy(arena, word.data, word.length));
        }
    }
    text_free(&word);
    return is_closed || fail(error, "%s:%u: a quotation mark is never closed", argv->source,
                             argv->line_numbers[argv->count - 1]);
}

bool argv_split(struct arena *arena, const char *source, const void *bytes, size_t size,
                struct argv *argv, struct error *error)
{
    *argv = (struct argv){.source = source};
    struct text text = {};
    unicode_decode(&text, bytes, size);
    bool ok = strlen(text_string(&text)) == text.length
                  ? split_text(arena, text_string(&text), argv, error)
                  : fail(error, "%s is not text; save it as UTF-8", source);
    text_free(&text);
    return ok;
}

void argv_append_quoted(struct text *out, const char *word, char separator)
{
    text_add(out, "'");
    while (*word) {
        size_t unquoted_length = strcspn(word, "'");
        text_append(out, word, unquoted_length);
        word += unquoted_length;
        for (; *word == '\''; word++)
            text_add(out, "'\"'\"'");
    }
    text_printf(out, "'%c", separator);
}
