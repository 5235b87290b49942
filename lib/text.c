#include "lib/text.h"

#include "lib/arena.h"
#include "lib/libc.h"
#include "lib/unicode.h"

const char *text_string(const struct text *text)
{
    return text->data ? text->data : "";
}

static void reserve_capacity(struct text *text, size_t size)
{
    if (text->data && text->capacity - text->length > size)
        return;
    text->capacity = MAX(2 * text->capacity, text->length + size + 128);
    text->data = xrealloc(text->data, text->capacity);
}

/* Lengthens `text` by `size` uninitialized bytes, and returns their address. */
static char *extend_length(struct text *text, size_t size)
{
    reserve_capacity(text, size);
    text->length += size;
    text->data[text->length] = '\0';
    return text->data + text->length - size;
}

void text_append(struct text *text, const void *bytes, size_t size)
{
    if (size == 1)
        *extend_length(text, 1) = *(const char *)bytes;
    else if (size > 0)
        memcpy(extend_length(text, size), bytes, size);
}

void text_add(struct text *text, const char *string)
{
    text_append(text, string, strlen(string));
}

void text_repeat(struct text *text, char character, size_t count)
{
    memset(extend_length(text, count), character, count);
}

void text_printf(struct text *text, const char *format, ...)
{
    for (size_t size = 0;;) {
        reserve_capacity(text, size);
        size_t free_size = text->capacity - text->length;
        va_list arguments;
        va_start(arguments, format);
        size = (size_t)vsnprintf(text->data + text->length, free_size, format, arguments);
        va_end(arguments);
        if (size < free_size) {
            text->length += size;
            return;
        }
    }
}

void text_truncate(struct text *text, size_t length)
{
    if (length < text->length) {
        text->length = length;
        text->data[length] = '\0';
    }
}

void text_free(struct text *text)
{
    free(text->data);
    *text = (struct text){};
}

static bool is_control(uint32_t code)
{
    /* Unicode's Bidi_Control characters, and its line and paragraph separators. */
    bool is_bidi_control = code == 0x61c || code == 0x200e || code == 0x200f ||
                           (code >= 0x2028 && code <= 0x202e) || (code >= 0x2066 && code <= 0x2069);
    return code < 0x20 || (code >= 0x7f && code < 0xa0) || is_bidi_control;
}

void text_add_printable(struct text *text, const char *string)
{
    for (;;) {
        const char *start = string;
        while (*string >= ' ' && *string <= '~')
            string++;
        text_append(text, start, (size_t)(string - start));
        if (!*string)
            return;
        uint32_t code = utf8_next(&string);
        if (code == '\n' || code == '\t' || code == '\r')
            text_add(text, " ");
        else if (is_control(code))
            text_printf(text, "\\x%02x", code);
        else
            utf8_append(text, code);
    }
}

void text_add_size(struct text *text, int64_t size)
{
    const char *unit = " KMG";
    for (; size != 0 && size % 1024 == 0 && unit[1]; unit++)
        size /= 1024;
    text_printf(text, "%ld%.*s", size, *unit != ' ', unit);
}
