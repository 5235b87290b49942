#include "host/results/log_reader.h"
#include "tests/unit/support/unit.h"

/* The callbacks log each record's "n", and "!LINE" for each dropped line. */
static bool log_record(struct log_reader *reader, struct record *record)
{
    assert_true(record_is_intact(record->text, record->length));
    assert_int_equal(record->text[record->length], '\0');
    int64_t n = json_get_integer(record_get_json(record), "n");
    text_printf(reader->context, "%ld ", n);
    return n != 9;
}

static void log_dropped(struct log_reader *reader, size_t line_number, const char *reason)
{
    assert_non_null(reason);
    text_printf(reader->context, "!%zu ", line_number);
}

static void read_in_chunks(const struct text *log, size_t chunk_size, struct text *events)
{
    struct log_reader reader = {
        .on_record = log_record, .on_dropped = log_dropped, .context = events};
    for (size_t offset = 0; offset < log->length; offset += chunk_size)
        log_reader_feed(&reader, log->data + offset, MIN(chunk_size, log->length - offset));
    log_reader_finish(&reader);
}

static void add_record(struct text *log, int n)
{
    size_t start = record_open(log, "result");
    json_put_integer(log, "n", n);
    json_put_string(log, "kernel", "{\"type\":\"x\",\"crc\":\"}");
    record_close(log, start);
    text_truncate(log, log->length - 1);
}

/* In the pattern, %N is record N, <N is its first half and >N is its second. */
static void expand_pattern(const char *pattern, struct text *log)
{
    for (; *pattern; pattern++) {
        if (!strchr("%<>", *pattern)) {
            text_append(log, pattern, 1);
            continue;
        }
        struct text record = {};
        add_record(&record, pattern[1] - '0');
        size_t from = *pattern == '>' ? record.length / 2 : 0;
        size_t to = *pattern == '<' ? record.length / 2 : record.length;
        text_append(log, record.data + from, to - from);
        text_free(&record);
        pattern++;
    }
}

static void assert_log_events(const struct text *log, const char *expected)
{
    for (size_t chunk_size = 1; chunk_size <= 2 * log->length; chunk_size *= 2) {
        struct text events = {};
        read_in_chunks(log, chunk_size, &events);
        assert_string_equal(text_string(&events), expected);
        text_free(&events);
    }
}

static void assert_events(const char *pattern, const char *expected)
{
    struct text log = {};
    expand_pattern(pattern, &log);
    assert_log_events(&log, expected);
    text_free(&log);
}

TEST(test_log_reader_skips_line_ends_and_other_text)
{
    assert_events("%1\n%2", "1 2 ");
    assert_events("\xef\xbb\xbf%1\r\n\r\n%2\r\r\n%3\r%4 \t\n", "1 2 3 4 ");
    assert_events("BdsDxe: loading\n[2024-01-02 10:00:00] %1\nboot {\n%2%3 [SOL closed]", "1 2 3 ");
}

TEST(test_log_reader_strips_escape_codes)
{
    assert_events("\033[2J\033[01;01H\033[=3h%1\033[0m\n", "1 ");
    assert_events("<1\033[25;80H\033(B\0337>1\n", "1 ");
    assert_events("\033]0;title\a%1\n\033]0;title\033\\%2\n", "1 2 ");
    assert_events("\033]never ended\n%1\n\033[\n%2\n", "1 2 ");
}

TEST(test_log_reader_joins_wrapped_lines)
{
    assert_events("<1\r\n>1\r\n%2\n", "1 2 ");
    struct text record = {};
    add_record(&record, 1);
    for (size_t width = strlen(RECORD_START); width < record.length; width++) {
        struct text log = {};
        for (size_t offset = 0; offset < record.length; offset += width)
            text_printf(&log, "%.*s\r\n", (int)width, record.data + offset);
        assert_log_events(&log, "1 ");
        text_free(&log);
    }
    text_free(&record);
}

TEST(test_log_reader_reports_each_dropped_line)
{
    assert_events("%1\n<2\n<3\nreset\n%4\n<5", "1 !2 !3 4 !6 ");
    assert_events("\n>1\n%2\n", "!2 2 ");
    assert_events("<1%2\n", "!1 2 ");
    assert_events("<1x>1\n<2\nx>2\n%3\n", "!1 !2 3 ");
}

TEST(test_log_reader_stops_if_callback_fails)
{
    assert_events("%1\n%9%2\n<3", "1 9 ");
}

TEST(test_log_reader_reads_utf16_in_both_byte_orders)
{
    struct text log = {};
    expand_pattern("%1\r\n<2\r\n\033[0m%3\r\n", &log);
    for (size_t is_big_endian = 0; is_big_endian < 2; is_big_endian++) {
        struct text wide = {};
        text_add(&wide, is_big_endian ? "\xfe\xff" : "\xff\xfe");
        for (size_t i = 0; i < log.length; i++) {
            char unit[2] = {};
            unit[is_big_endian] = log.data[i];
            text_append(&wide, unit, 2);
        }
        assert_log_events(&wide, "1 !2 3 ");
        text_free(&wide);
    }
    text_free(&log);
}

TEST(test_log_reader_drops_one_record_per_corrupt_byte)
{
    struct text log = {}, events = {};
    expand_pattern("%1\n%2\n%3\n", &log);
    size_t size = log.length / 3;
    for (size_t offset = size; offset < 2 * size - 1; offset++) {
        char old = log.data[offset];
        for (const char *byte = "~}\"\n\b"; *byte; byte++) {
            if (*byte == old)
                continue;
            log.data[offset] = *byte;
            text_truncate(&events, 0);
            read_in_chunks(&log, log.length, &events);
            assert_true(!strcmp(events.data, "1 !2 3 ") || !strcmp(events.data, "1 !3 3 "));
        }
        log.data[offset] = old;
    }
    text_free(&log);
    text_free(&events);
}
