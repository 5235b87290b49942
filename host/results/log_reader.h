/*
 * Finds the records in a results file or a serial log that arrives in chunks of any size. It
 * tolerates escape codes, timestamps, boot messages, wrapped lines and UTF-16.
 */
#pragma once

#include "bench/record/record.h"

#define LOG_MAX_LINE (64 * MiB)

/* Set `context` and any of the callbacks, and leave the rest zero. */
struct log_reader {
    /* Receives each intact record, whose text ends with a NUL. Returns false to stop the reader. */
    bool (*on_record)(struct log_reader *reader, struct record *record);
    /* Called for a line that has part of a record, or one with a wrong checksum. */
    void (*on_dropped)(struct log_reader *reader, size_t line_number, const char *reason);
    /* Receives each line that starts no record. */
    void (*on_text)(struct log_reader *reader, const char *line);
    void *context;

    size_t newline_count; /* so far */
    bool is_stopped;
    enum { LOG_TEXT, LOG_ESCAPE, LOG_CONTROL_SEQUENCE, LOG_CONTROL_STRING } state;
    struct text line;
    struct text pending; /* the start of a record that may continue on the next line */
    size_t pending_line_number;
};

/*
 * Processes the next `size` `bytes` of the log. Returns false once `on_record` has stopped
 * `reader`.
 */
bool log_reader_feed(struct log_reader *reader, const char *bytes, size_t size);

/*
 * Processes a last line that has no newline, and frees `reader`. Returns false if it was stopped.
 */
bool log_reader_finish(struct log_reader *reader);
