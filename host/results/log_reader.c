#include "host/results/log_reader.h"

#include "lib/lanes.h"
#include "lib/libc.h"

#define CHECKSUM_KEY ",\"crc\":"
#define ESC '\033'

/* Each candidate costs a checksum of the rest of the line, so a limit keeps the time linear. */
#define MAX_START_CANDIDATES 32

static const char cut_off[] = "the record is cut off";
static const char damaged[] = "the record is damaged";

/* Returns the position after the first checksum field in `text` and its brace, or null. */
static char *find_end(char *text)
{
    char *key = strstr(text, CHECKSUM_KEY);
    char *brace = key ? strchr(key, '}') : nullptr;
    return brace ? brace + 1 : nullptr;
}

/* Returns the start of an intact record that extends to the end of `text`, or null. */
static const char *find_intact(const char *text, size_t length)
{
    const char *start = strstr(text, RECORD_START);
    for (unsigned i = 0; start && i < MAX_START_CANDIDATES; i++) {
        if (record_is_intact(start, length - (size_t)(start - text)))
            return start;
        start = strstr(start + 1, RECORD_START);
    }
    return nullptr;
}

static void report_dropped(struct log_reader *reader, size_t line_number, const char *reason)
{
    if (reader->on_dropped)
        reader->on_dropped(reader, line_number, reason);
}

static void drop_pending(struct log_reader *reader, const char *reason)
{
    if (reader->pending.length > 0)
        report_dropped(reader, reader->pending_line_number, reason);
    text_truncate(&reader->pending, 0);
}

static void deliver_record(struct log_reader *reader, const char *line, size_t length)
{
    [[gnu::cleanup(record_free)]] struct record record = record_from_line(line, length);
    reader->is_stopped = reader->on_record && !reader->on_record(reader, &record);
}

/*
 * Delivers the record at the end of `text`, which ends with a checksum field, or reports the
 * damage.
 */
static void parse_candidate(struct log_reader *reader, const char *text, size_t length)
{
    const char *start = find_intact(text, length);
    if (!start || start != strstr(text, RECORD_START))
        report_dropped(reader, reader->newline_count + 1, start ? cut_off : damaged);
    if (start)
        deliver_record(reader, start, length - (size_t)(start - text));
}

/* Delivers each record in the line `text`, which may also contain other text. */
static void parse_line(struct log_reader *reader, char *text)
{
    for (char *end; !reader->is_stopped && (end = find_end(text)); text = end) {
        char next = *end;
        *end = '\0';
        parse_candidate(reader, text, (size_t)(end - text));
        *end = next;
    }
    const char *start = strstr(text, RECORD_START);
    if (start) {
        text_add(&reader->pending, start);
        reader->pending_line_number = reader->newline_count + 1;
    } else if (!reader->is_stopped && strstr(text, CHECKSUM_KEY)) {
        report_dropped(reader, reader->newline_count + 1, damaged);
    }
}

/* A terminal may have wrapped a record. The checksum shows whether the lines belong together. */
static void continue_pending(struct log_reader *reader, const struct text *line)
{
    enum { MAX_TRAILER_LENGTH = 32 };
    struct text *pending = &reader->pending;
    size_t search_offset = pending->length - MIN(pending->length, MAX_TRAILER_LENGTH);
    text_append(pending, line->data, line->length);
    char *end = find_end(pending->data + search_offset);
    if (!end) {
        if (pending->length > LOG_MAX_LINE)
            drop_pending(reader, cut_off);
        return;
    }
    text_truncate(pending, (size_t)(end - pending->data));
    if (record_is_intact(pending->data, pending->length)) {
        deliver_record(reader, pending->data, pending->length);
        text_truncate(pending, 0);
    }
    drop_pending(reader, damaged);
}

static void end_line(struct log_reader *reader)
{
    struct text *line = &reader->line;
    if (line->length == 0)
        return;
    bool starts_record = strstr(line->data, RECORD_START);
    if (starts_record)
        drop_pending(reader, cut_off);
    else if (reader->on_text)
        reader->on_text(reader, line->data);
    if (reader->pending.length > 0)
        continue_pending(reader, line);
    else
        parse_line(reader, line->data);
    text_truncate(line, 0);
}

/* Advances through an ECMA-48 escape sequence, control sequence or control string by one `byte`. */
static void skip_escape(struct log_reader *reader, char byte)
{
    if (reader->state == LOG_CONTROL_STRING)
        reader->state = byte == '\a' ? LOG_TEXT : LOG_CONTROL_STRING;
    else if (reader->state == LOG_CONTROL_SEQUENCE)
        reader->state = byte >= '@' ? LOG_TEXT : LOG_CONTROL_SEQUENCE;
    else if (byte == '[')
        reader->state = LOG_CONTROL_SEQUENCE;
    else if (byte == ']')
        reader->state = LOG_CONTROL_STRING;
    else if (byte >= '0')
        reader->state = LOG_TEXT;
}

/*
 * Records are printable ASCII, so other control bytes are ignored. That includes NUL, so UTF-16 of
 * either byte order is readable, even if the encoding changes within a log.
 */
static void handle_control_byte(struct log_reader *reader, char byte)
{
    if (byte == '\n' || byte == '\r') {
        end_line(reader);
        reader->newline_count += byte == '\n';
        reader->state = LOG_TEXT;
    } else if (byte == ESC) {
        reader->state = LOG_ESCAPE;
    } else if (reader->state != LOG_TEXT) {
        skip_escape(reader, byte);
    }
}

static size_t skip_text(const char *bytes, size_t offset, size_t size)
{
    while (size - offset >= LANES && !lanes_below(lanes_load(bytes + offset), ' '))
        offset += LANES;
    while (offset < size && (uint8_t)bytes[offset] >= ' ')
        offset++;
    return offset;
}

bool log_reader_feed(struct log_reader *reader, const char *bytes, size_t size)
{
    for (size_t offset = 0; offset < size && !reader->is_stopped;) {
        size_t start = offset;
        if (reader->state == LOG_TEXT)
            offset = skip_text(bytes, offset, size);
        text_append(&reader->line, bytes + start, offset - start);
        if (reader->line.length > LOG_MAX_LINE)
            end_line(reader);
        else if (offset < size)
            handle_control_byte(reader, bytes[offset++]);
    }
    return !reader->is_stopped;
}

bool log_reader_finish(struct log_reader *reader)
{
    if (!reader->is_stopped)
        end_line(reader);
    if (!reader->is_stopped)
        drop_pending(reader, cut_off);
    text_free(&reader->line);
    text_free(&reader->pending);
    return !reader->is_stopped;
}
