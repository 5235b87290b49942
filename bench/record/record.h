/*
 * The record format. A record is a JSON object on one line, which starts with its "type" and ends
 * with its "crc". A run is one "machine" record, one planned record for each item, and an "end".
 */
#pragma once

#include "lib/error.h"
#include "lib/json.h"

#define RECORD_FORMAT 1
#define RECORD_START "{\"type\":\""

enum record_type {
    RECORD_RESULT,
    RECORD_INSTRUCTION,
    RECORD_CACHE,
    RECORD_MACHINE,
    RECORD_END,
    RECORD_FIGURE,
    RECORD_ADVICE,
    RECORD_PROFILE,
    RECORD_TRACE,
    RECORD_RESPONSE,
    RECORD_SCAN,
    RECORD_DIAGNOSTICS,
    RECORD_SELFTEST,
    RECORD_COMPARISON,
    RECORD_CHANGE,
    RECORD_TALLY,
    RECORD_BUFFER,
    RECORD_OTHER, /* a type that no reader handles; it is passed on unchanged */
};

/* The "status" of a planned record, in order of severity. */
enum status {
    STATUS_OK,
    STATUS_NOISY,
    STATUS_SKIPPED,
    STATUS_FAULT,
    STATUS_TIMEOUT,
    STATUS_ERROR,
};

/* The "verdict" on a kernel's expectation, or of the self-test. */
enum verdict {
    VERDICT_PASS,
    VERDICT_FAIL,
    VERDICT_NOISY,
    VERDICT_EMULATED,
    VERDICT_NOT_COUNTED,
    VERDICT_INCONCLUSIVE,
};

/* A view of one record's text, which is parsed on demand and at most once. */
struct record {
    enum record_type type;
    const char *text; /* not owned, and not always NUL-terminated */
    size_t length;    /* without the newline */
    const char *next; /* the lines that RECORD_EACH() has yet to visit */
    bool is_parsed;
    const struct json *json;
    struct arena arena; /* holds `json`, and `text` after an edit */
};

/* A consumer of records. `write_record` returns false, and sets `error`, to stop the producer. */
struct sink {
    bool (*write_record)(void *context, struct record *record, struct error *error);
    void *context;
};

/* Returns the name of `status` in a record. */
const char *status_get_name(enum status status);

/* Returns the "status" field of `object`, or STATUS_ERROR if that is not a status. */
enum status status_read(const struct json *object);

/* Returns true if `status` makes the exit status 1. */
bool status_is_failure(enum status status);

/* Returns the name of `verdict` in a record. */
const char *verdict_get_name(enum verdict verdict);

/* Returns the "verdict" field of `object`, or VERDICT_INCONCLUSIVE if that is not a verdict. */
enum verdict verdict_read(const struct json *object);

/* Appends the start of a record of `type` to `out`. Returns its offset, for record_close(). */
size_t record_open(struct text *out, const char *type);

/* Appends the checksum and a newline to the record that begins at offset `start` of `out`. */
void record_close(struct text *out, size_t start);

/* Returns true if the `length` bytes at `line` are exactly one record with a correct checksum. */
bool record_is_intact(const char *line, size_t length);

/* Returns a view of the `length` bytes at `line`. Call record_free() if it is parsed or edited. */
struct record record_from_line(const char *line, size_t length);

/* Frees the parse tree and the edited text of `record`. */
void record_free(struct record *record);

/* Frees `record` and moves it to the line at `record->next`. Returns false at the end. */
bool record_advance(struct record *record);

/* Loops over the lines of the string `lines`. `name` is a struct record that the loop frees. */
#define RECORD_EACH(name, lines)                                                                   \
    for ([[gnu::cleanup(record_free)]] struct record name = {.next = (lines)};                     \
         record_advance(&name);)

/* Returns the parse tree of `record`, or null if its text is not valid JSON. */
const struct json *record_get_json(struct record *record);

/* Returns the "status" field of `record`, which must be planned. */
enum status record_get_status(struct record *record);

/* Returns true if `record` is one of those that a run plans, which have an index and a status. */
bool record_is_planned(const struct record *record);

/* Fails if the machine record `machine` starts a run in a format later than RECORD_FORMAT. */
bool record_check_format(struct record *machine, struct error *error);

/*
 * Sets the top-level field `key` of the intact `record` to the JSON text `value`, and
 * recomputes the checksum. A new field goes last. The original text is not modified.
 */
void record_set_field(struct record *record, const char *key, const char *value);

/* Calls record_set_field() with the integer `value`. */
void record_set_integer(struct record *record, const char *key, int64_t value);

/* Sets the "target" of the record `machine`, which an image writes as "uefi", to `target`. */
void record_set_target(struct record *machine, const char *target);

/* Appends the text of `record` and a newline to `out`. */
void record_append(const struct record *record, struct text *out);

/* Passes `record` to `sink`. Returns false, with `error` set, if the producer must stop. */
static inline bool sink_write(const struct sink *sink, struct record *record, struct error *error)
{
    return sink->write_record(sink->context, record, error);
}

/* Passes each line of `records` to `sink` until one fails, and then empties `records`. */
bool sink_write_all(const struct sink *sink, struct text *records, struct error *error);
