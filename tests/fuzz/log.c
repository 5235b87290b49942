/* Fuzzes the log reader, whose events must not depend on the chunk size. */
#include "host/results/log_reader.h"

#include "tests/fuzz/fuzz.h"

static bool log_record(struct log_reader *reader, struct record *record)
{
    assert(record_is_intact(record->text, record->length) && record->text[record->length] == '\0');
    record_append(record, reader->context);
    return true;
}

static void log_dropped(struct log_reader *reader, size_t line_number, const char *reason)
{
    text_printf(reader->context, "%zu %s\n", line_number, reason);
}

static struct text read_in_chunks(const uint8_t *data, size_t size, size_t chunk_size)
{
    struct text events = {};
    struct log_reader reader = {
        .on_record = log_record, .on_dropped = log_dropped, .context = &events};
    for (size_t offset = 0; offset < size; offset += chunk_size)
        log_reader_feed(&reader, (const char *)data + offset, MIN(chunk_size, size - offset));
    log_reader_finish(&reader);
    return events;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct text unsplit = read_in_chunks(data, size, size);
    struct text split = read_in_chunks(data, size, size % 7 + 1);
    assert(!strcmp(text_string(&unsplit), text_string(&split)));
    text_free(&unsplit);
    text_free(&split);
    return 0;
}
