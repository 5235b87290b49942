#include "host/results/escape.h"

#include "bench/record/record.h"
#include "lib/lanes.h"
#include "lib/libc.h"
#include "lib/unicode.h"

static bool needs_escape(char byte, bool is_html)
{
    return (uint8_t)byte > '~' || (is_html && (byte == '<' || byte == '>'));
}

/* Returns true if any of the LANES bytes at `bytes` needs an escape. */
static bool has_escape_in_lanes(const char *bytes, bool is_html)
{
    auto lanes = lanes_load(bytes);
    return lanes_above(lanes, '~') ||
           (is_html && (lanes_equal(lanes, '<') | lanes_equal(lanes, '>')));
}

bool escape_record(const char *line, size_t length, bool is_html, struct text *out)
{
    size_t clean_length = 0;
    while (length - clean_length >= LANES && !has_escape_in_lanes(line + clean_length, is_html))
        clean_length += LANES;
    while (clean_length < length && !needs_escape(line[clean_length], is_html))
        clean_length++;
    if (clean_length == length)
        return false;
    size_t start = out->length;
    for (const char *checksum = memrchr(line, ',', length); line < checksum;) {
        if (needs_escape(*line, is_html))
            json_add_escape(out, utf8_next(&line));
        else
            text_append(out, line++, 1);
    }
    record_close(out, start);
    return true;
}
