#include "lib/text_wrap.h"

#include "lib/libc.h"
#include "lib/unicode.h"

/*
 * Returns the end of a line of at most `width` columns: the last space in its second half, if any.
 */
static const char *find_line_end(const char *string, size_t width)
{
    const char *space = nullptr;
    size_t column_count = 0;
    for (const char *at = string; *at;) {
        const char *start = at;
        if (*at == ' ' && column_count > width / 2)
            space = start;
        column_count += unicode_columns(utf8_next(&at));
        if (column_count > width)
            return space ? space : start;
    }
    return string + strlen(string);
}

void text_wrap(struct text *out, size_t width, size_t indent, const char *string)
{
    for (size_t margin = 0;; margin = indent) {
        /* The last column stays empty, because writing it makes a firmware console wrap. */
        const char *end = find_line_end(string, width - 1 - margin);
        text_repeat(out, ' ', margin);
        text_append(out, string, (size_t)(end - string));
        text_add(out, "\n");
        string = end + strspn(end, " ");
        if (!*string)
            return;
    }
}

void text_wrap_printf(struct text *out, size_t width, size_t indent, const char *format, ...)
{
    char raw[2048];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(raw, sizeof(raw), format, arguments);
    va_end(arguments);

    struct text escaped = {};
    text_add_printable(&escaped, raw);
    text_wrap(out, width, indent, text_string(&escaped));
    text_free(&escaped);
}
