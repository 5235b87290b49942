#include "host/compiler/source/c_text.h"

#include "lib/libc.h"

#include <ctype.h>

#define BLANKS " \t\r\n"
/* The calls that c_text_reaches_loop() follows, so that its time is linear in the text. */
#define MAX_CALLS 32

static size_t get_identifier_length(const char *text)
{
    size_t length = 0;
    while (isalnum((unsigned char)text[length]) || text[length] == '_')
        length++;
    return length;
}

/* Returns the length of the comment or literal at `text`, or 0. */
static size_t get_masked_length(const char *text)
{
    if (strncmp(text, "//", 2) == 0)
        return strcspn(text, "\n");
    if (strncmp(text, "/*", 2) == 0) {
        const char *end = strstr(text + 2, "*/");
        return end ? (size_t)(end + 2 - text) : strlen(text);
    }
    if (*text != '"' && *text != '\'')
        return 0;
    size_t length = 1;
    while (text[length] && text[length] != *text && text[length] != '\n')
        length += text[length] == '\\' && text[length + 1] ? 2 : 1;
    return length + (text[length] == *text);
}

char *c_text_mask_comments(struct arena *arena, const char *text)
{
    char *masked = arena_copy(arena, text, strlen(text));
    for (char *cursor = masked; *cursor;) {
        size_t length = get_masked_length(cursor);
        memset(cursor, ' ', length);
        if (!length)
            length = MAX(get_identifier_length(cursor), 1);
        /* In a number, an apostrophe separates digits. */
        cursor += length + (isdigit((unsigned char)*cursor) && cursor[length] == '\'');
    }
    return masked;
}

/* Returns the position after the bracket that closes the one at `open`, or the end of the text. */
static const char *skip_brackets(const char *open)
{
    const char *cursor = open + 1;
    char close = *open == '(' ? ')' : '}';
    for (size_t depth = 1; depth && *cursor; cursor++)
        depth += (size_t)((*cursor == *open) - (*cursor == close));
    return cursor;
}

/* An identifier that is followed by parentheses: a call, a definition or a control statement. */
struct call {
    const char *name, *arguments;
    size_t length;
};

/* Reads the next `call` at `*cursor`, and advances to its arguments. False after the last. */
static bool read_call(const char **cursor, struct call *call)
{
    while (**cursor) {
        *call = (struct call){.name = *cursor, .length = get_identifier_length(*cursor)};
        *cursor += MAX(call->length, 1);
        call->arguments = *cursor += strspn(*cursor, BLANKS);
        if (call->length && **cursor == '(')
            return true;
    }
    return false;
}

static bool has_name(const struct call *call, const char *name)
{
    return call->length == strlen(name) && strncmp(call->name, name, call->length) == 0;
}

static bool is_loop(const struct call *call)
{
    bool runs_once =
        strncmp(call->arguments, "(0)", 3) == 0 || !strncmp(call->arguments, "(false)", 7);
    return has_name(call, "for") || (has_name(call, "while") && !runs_once);
}

const char *c_text_find_body(struct arena *arena, const char *text, const char *name)
{
    for (struct call call; read_call(&text, &call);) {
        if (!has_name(&call, name))
            continue;
        text = skip_brackets(call.arguments);
        text += strspn(text, BLANKS);
        /* Specifiers such as noexcept may follow the parameters. */
        while (get_identifier_length(text)) {
            text += get_identifier_length(text);
            text += strspn(text, BLANKS);
        }
        if (*text == '{')
            return arena_copy(arena, text, (size_t)(skip_brackets(text) - text));
    }
    return nullptr;
}

bool c_text_has_computation(const char *body)
{
    if (strpbrk(body, "+-*/%^&|<>[~!?"))
        return true;
    for (struct call call; read_call(&body, &call);)
        if (strncmp(call.name, "BC_", strlen("BC_")) != 0)
            return true;
    return false;
}

bool c_text_has_loop_over(struct arena *arena, const char *body, const char *name)
{
    for (struct call call; read_call(&body, &call);) {
        if (!is_loop(&call))
            continue;
        body = skip_brackets(call.arguments);
        const char *header = arena_copy(arena, call.arguments, (size_t)(body - call.arguments));
        for (const char *cursor = header; *cursor; cursor += MAX(call.length, 1)) {
            call = (struct call){.name = cursor, .length = get_identifier_length(cursor)};
            if (has_name(&call, name))
                return true;
        }
    }
    return false;
}

bool c_text_reaches_loop(struct arena *arena, const char *text, const char *body)
{
    const char *bodies[MAX_CALLS + 1] = {body};
    size_t body_count = 1, call_count = 0;
    for (size_t i = 0; i < body_count; i++) {
        for (struct call call; read_call(&bodies[i], &call);) {
            if (is_loop(&call))
                return true;
            if (has_name(&call, "if") || has_name(&call, "switch") || has_name(&call, "while") ||
                call_count++ >= MAX_CALLS)
                continue;
            const char *callee =
                c_text_find_body(arena, text, arena_copy(arena, call.name, call.length));
            if (callee)
                bodies[body_count++] = callee;
        }
    }
    return false;
}
