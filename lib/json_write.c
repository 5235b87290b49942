#include "lib/decimal.h"
#include "lib/json.h"
#include "lib/libc.h"
#include "lib/unicode.h"

static bool is_plain(char character)
{
    return character >= 0x20 && character < 0x7f && character != '"' && character != '\\';
}

void json_add_escape(struct text *out, uint32_t code)
{
    if (code == '"' || code == '\\')
        text_printf(out, "\\%c", (char)code);
    else if (code < 0x10000)
        text_printf(out, "\\u%04x", code);
    else
        text_printf(out, "\\u%04x\\u%04x", 0xd7c0 + (code >> 10), 0xdc00 + (code & 0x3ff));
}

static void put_quoted(struct text *out, const char *string)
{
    text_add(out, "\"");
    while (*string) {
        size_t plain = 0;
        while (is_plain(string[plain]))
            plain++;
        text_append(out, string, plain);
        string += plain;
        if (*string)
            json_add_escape(out, utf8_next(&string));
    }
    text_add(out, "\"");
}

static void put_key(struct text *out, const char *key)
{
    char last = out->length > 0 ? out->data[out->length - 1] : '\n';
    bool needs_comma = last != '{' && last != '[' && last != '\n';
    /* Nearly every key is short and plain, and so is appended in one piece. */
    char piece[64] = ",\"";
    size_t length = 2;
    for (; key && length < sizeof(piece) - 2 && is_plain(key[length - 2]); length++)
        piece[length] = key[length - 2];
    if (key && !key[length - 2]) {
        piece[length++] = '"';
        piece[length++] = ':';
        text_append(out, piece + !needs_comma, length - !needs_comma);
        return;
    }
    text_append(out, ",", needs_comma);
    if (key) {
        put_quoted(out, key);
        text_add(out, ":");
    }
}

void json_open(struct text *out, const char *key)
{
    put_key(out, key);
    text_add(out, "{");
}

void json_close(struct text *out)
{
    text_add(out, "}");
}

void json_open_array(struct text *out, const char *key)
{
    put_key(out, key);
    text_add(out, "[");
}

void json_close_array(struct text *out)
{
    text_add(out, "]");
}

void json_put_string(struct text *out, const char *key, const char *value)
{
    put_key(out, key);
    put_quoted(out, value);
}

void json_put_integer(struct text *out, const char *key, int64_t value)
{
    put_key(out, key);
    char digits[DECIMAL_SIZE];
    text_append(out, digits, (size_t)(decimal_write_integer(digits, value) - digits));
}

void json_put_real(struct text *out, const char *key, double value)
{
    put_key(out, key);
    if (!(__builtin_fabs(value) < 0x1p64)) {
        text_add(out, "null");
        return;
    }
    /* A value that rounds to zero is written without a sign. */
    char digits[DECIMAL_SIZE];
    char *end = decimal_write(digits, __builtin_fabs(value) <= 5e-7 ? 0.0 : value, 6);
    while (end[-1] == '0' && end[-2] != '.')
        end--;
    text_append(out, digits, (size_t)(end - digits));
}

void json_put_bool(struct text *out, const char *key, bool value)
{
    put_key(out, key);
    text_add(out, value ? "true" : "false");
}

void json_put_flag(struct text *out, const char *key, bool value)
{
    if (value)
        json_put_bool(out, key, true);
}

void json_put_reals(struct text *out, const char *key, const double *values, size_t count)
{
    json_open_array(out, key);
    for (size_t i = 0; i < count; i++)
        json_put_real(out, nullptr, values[i]);
    json_close_array(out);
}

void json_put_hex(struct text *out, const char *key, uint64_t value)
{
    put_key(out, key);
    text_printf(out, "\"0x%lx\"", value);
}
