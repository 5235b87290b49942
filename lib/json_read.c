/* Parses a private copy of the text, and unescapes its strings in place. */
#include "lib/json.h"
#include "lib/lanes.h"
#include "lib/libc.h"
#include "lib/parse.h"
#include "lib/unicode.h"

#define MAX_DEPTH 32
#define VALUES_PER_ALLOCATION 20

struct reader {
    struct arena *arena;
    char *cursor;
    struct json *spare; /* unused values of the last arena allocation */
    size_t spare_count;
};

static void skip_space(struct reader *reader)
{
    while (*reader->cursor == ' ' || *reader->cursor == '\t' || *reader->cursor == '\r' ||
           *reader->cursor == '\n')
        reader->cursor++;
}

static inline bool accept_char(struct reader *reader, char character)
{
    if (*reader->cursor <= ' ')
        skip_space(reader);
    if (*reader->cursor != character)
        return false;
    reader->cursor++;
    return true;
}

/* Returns the code unit of a \uXXXX escape, or 0. \u0000 is invalid, as strings end in NUL. */
static uint32_t parse_unicode_escape(const char *at)
{
    uint32_t unit = 0;
    if (at[0] != '\\' || at[1] != 'u')
        return 0;
    for (int i = 2; i < 6; i++) {
        if (digit_value(at[i]) >= 16)
            return 0;
        unit = unit * 16 + digit_value(at[i]);
    }
    return unit;
}

/* Consumes the escape sequence at the cursor. Returns its code point, or 0 if it is malformed. */
static uint32_t read_escape(struct reader *reader)
{
    static const char letters[] = "\"\\/bfnrt";
    const char *letter = reader->cursor[1] ? strchr(letters, reader->cursor[1]) : nullptr;
    if (letter) {
        reader->cursor += 2;
        return (uint32_t)"\"\\/\b\f\n\r\t"[letter - letters];
    }
    uint32_t unit = parse_unicode_escape(reader->cursor);
    if (!unit)
        return 0;
    uint32_t pair = utf16_pair(unit, parse_unicode_escape(reader->cursor + 6));
    reader->cursor += pair ? 12 : 6;
    return pair ? pair : unit;
}

/* Returns the next quotation mark, backslash or control character, such as the final NUL. */
static char *skip_plain(char *at)
{
    for (;; at += LANES) {
        uint64_t word = lanes_load(at);
        uint64_t stops = lanes_equal(word, '"') | lanes_equal(word, '\\') | lanes_below(word, ' ');
        if (stops)
            return at + lanes_first(stops);
    }
}

/* Unescapes the rest of a string in place. Returns its new end, or null if it is malformed. */
static char *unescape_string(struct reader *reader)
{
    char *out = reader->cursor;
    while (*reader->cursor != '"') {
        if ((uint8_t)*reader->cursor < 0x20)
            return nullptr;
        if (*reader->cursor != '\\') {
            *out++ = *reader->cursor++;
            continue;
        }
        uint32_t code = read_escape(reader);
        if (!code)
            return nullptr;
        out += utf8_encode(out, code);
    }
    return out;
}

static inline const char *read_string(struct reader *reader)
{
    if (!accept_char(reader, '"'))
        return nullptr;
    char *start = reader->cursor;
    reader->cursor = skip_plain(start);
    char *end = *reader->cursor == '"' ? reader->cursor : unescape_string(reader);
    if (!end)
        return nullptr;
    reader->cursor++;
    *end = '\0';
    return start;
}

static bool accept_keyword(struct reader *reader, const char *keyword)
{
    if (strncmp(reader->cursor, keyword, strlen(keyword)) != 0)
        return false;
    reader->cursor += strlen(keyword);
    return true;
}

static bool read_scalar(struct reader *reader, struct json *value)
{
    if (*reader->cursor == '"') {
        value->type = JSON_STRING;
        value->string = read_string(reader);
        return value->string;
    }
    const char *end = reader->cursor;
    if (scan_real(&end, &value->number)) {
        value->type = JSON_NUMBER;
        reader->cursor += end - reader->cursor;
        return true;
    }
    if (accept_keyword(reader, "null"))
        return true;
    value->type = JSON_BOOL;
    value->number = *reader->cursor == 't';
    return accept_keyword(reader, "true") || accept_keyword(reader, "false");
}

static struct json *read_value(struct reader *reader, int depth);

static bool read_members(struct reader *reader, struct json *container, char closer, int depth)
{
    const struct json **link = &container->first;
    if (accept_char(reader, closer))
        return true;
    do {
        const char *key = container->type == JSON_OBJECT ? read_string(reader) : "";
        if (!key || (container->type == JSON_OBJECT && !accept_char(reader, ':')))
            return false;
        struct json *member = read_value(reader, depth + 1);
        if (!member)
            return false;
        member->key = key;
        *link = member;
        link = &member->next;
    } while (accept_char(reader, ','));
    return accept_char(reader, closer);
}

static struct json *read_value(struct reader *reader, int depth)
{
    if (depth > MAX_DEPTH)
        return nullptr;
    if (reader->spare_count == 0) {
        reader->spare = arena_alloc(reader->arena, VALUES_PER_ALLOCATION * sizeof(struct json));
        reader->spare_count = VALUES_PER_ALLOCATION;
    }
    struct json *value = reader->spare++;
    reader->spare_count--;
    value->key = "";
    bool is_object = accept_char(reader, '{');
    if (!is_object && !accept_char(reader, '['))
        return read_scalar(reader, value) ? value : nullptr;
    value->type = is_object ? JSON_OBJECT : JSON_ARRAY;
    return read_members(reader, value, is_object ? '}' : ']', depth) ? value : nullptr;
}

const struct json *json_parse(struct arena *arena, const char *text, size_t length)
{
    char *copy = arena_alloc(arena, length + LANES);
    if (length > 0)
        memcpy(copy, text, length);
    struct reader reader = {.arena = arena, .cursor = copy};
    const struct json *value = read_value(&reader, 0);
    skip_space(&reader);
    return reader.cursor == copy + length ? value : nullptr;
}

const struct json *json_first(const struct json *container)
{
    return container ? container->first : nullptr;
}

size_t json_count(const struct json *container)
{
    size_t count = 0;
    JSON_EACH (item, container)
        count++;
    return count;
}

const struct json *json_get(const struct json *object, const char *key)
{
    /* Most keys differ in their first two characters, which saves the call of strcmp(). */
    JSON_EACH (member, object)
        if (member->key[0] == key[0] &&
            (!key[0] || (member->key[1] == key[1] && strcmp(member->key, key) == 0)))
            return member;
    return nullptr;
}

const char *json_get_string(const struct json *object, const char *key)
{
    const struct json *value = json_get(object, key);
    return value && value->string ? value->string : "";
}

double json_get_real(const struct json *object, const char *key)
{
    const struct json *value = json_get(object, key);
    return value ? value->number : 0;
}

int64_t json_get_integer(const struct json *object, const char *key)
{
    double number = json_get_real(object, key);
    return __builtin_fabs(number) < 0x1p63 ? (int64_t)number : 0;
}

bool json_get_bool(const struct json *object, const char *key)
{
    return json_get_real(object, key) != 0;
}
