#include "bench/record/record.h"

#include "lib/encode.h"
#include "lib/libc.h"

#define TRAILER_LENGTH (sizeof(",\"crc\":\"12345678\"}") - 1)

static const char *const type_names[RECORD_OTHER] = {
    [RECORD_RESULT] = "result",     [RECORD_INSTRUCTION] = "instruction",
    [RECORD_CACHE] = "cache",       [RECORD_MACHINE] = "machine",
    [RECORD_END] = "end",           [RECORD_FIGURE] = "figure",
    [RECORD_ADVICE] = "advice",     [RECORD_PROFILE] = "profile",
    [RECORD_TRACE] = "trace",       [RECORD_RESPONSE] = "response",
    [RECORD_SCAN] = "scan",         [RECORD_DIAGNOSTICS] = "diagnostics",
    [RECORD_SELFTEST] = "selftest", [RECORD_COMPARISON] = "comparison",
    [RECORD_CHANGE] = "change",     [RECORD_TALLY] = "tally",
    [RECORD_BUFFER] = "buffer",
};

static const char *const status_names[] = {
    [STATUS_OK] = "ok",       [STATUS_NOISY] = "noisy",     [STATUS_SKIPPED] = "skipped",
    [STATUS_FAULT] = "fault", [STATUS_TIMEOUT] = "timeout", [STATUS_ERROR] = "error",
};

/* In the order of enum verdict. */
static const char *const verdict_names[] = {"pass",     "fail",        "noisy",
                                            "emulated", "not counted", "inconclusive"};

/* Returns the index of the `length` bytes at `name` among `count` `names`, or else `count`. */
static size_t find_name(const char *const *names, size_t count, const char *name, size_t length)
{
    size_t i = 0;
    while (i < count && (strncmp(names[i], name, length) != 0 || strlen(names[i]) != length))
        i++;
    return i;
}

const char *status_get_name(enum status status)
{
    return status_names[status];
}

enum status status_read(const struct json *object)
{
    const char *name = json_get_string(object, "status");
    return (enum status)find_name(status_names, STATUS_ERROR, name, strlen(name));
}

bool status_is_failure(enum status status)
{
    return status >= STATUS_FAULT;
}

const char *verdict_get_name(enum verdict verdict)
{
    return verdict_names[verdict];
}

enum verdict verdict_read(const struct json *object)
{
    const char *name = json_get_string(object, "verdict");
    return (enum verdict)find_name(verdict_names, VERDICT_INCONCLUSIVE, name, strlen(name));
}

size_t record_open(struct text *out, const char *type)
{
    size_t start = out->length;
    text_printf(out, RECORD_START "%s\"", type);
    return start;
}

static void format_trailer(char trailer[TRAILER_LENGTH + 1], const char *body, size_t length)
{
    snprintf(trailer, TRAILER_LENGTH + 1, ",\"crc\":\"%08x\"}", crc32_add(0, body, length));
}

void record_close(struct text *out, size_t start)
{
    char trailer[TRAILER_LENGTH + 1];
    format_trailer(trailer, out->data + start, out->length - start);
    text_printf(out, "%s\n", trailer);
}

bool record_is_intact(const char *line, size_t length)
{
    char trailer[TRAILER_LENGTH + 1];
    if (length < strlen(RECORD_START) + TRAILER_LENGTH ||
        memcmp(line, RECORD_START, strlen(RECORD_START)) != 0)
        return false;
    format_trailer(trailer, line, length - TRAILER_LENGTH);
    return memcmp(line + length - TRAILER_LENGTH, trailer, TRAILER_LENGTH) == 0;
}

struct record record_from_line(const char *line, size_t length)
{
    struct record record = {.type = RECORD_OTHER, .text = line, .length = length};
    const char *name = line + MIN(length, strlen(RECORD_START));
    const char *quote = memchr(name, '"', (size_t)(line + length - name));
    if (quote)
        record.type =
            (enum record_type)find_name(type_names, RECORD_OTHER, name, (size_t)(quote - name));
    return record;
}

void record_free(struct record *record)
{
    arena_free(&record->arena);
}

bool record_advance(struct record *record)
{
    const char *line = record->next;
    size_t length = strcspn(line, "\n");
    record_free(record);
    *record = record_from_line(line, length);
    record->next = line + length + (line[length] == '\n');
    return *line != '\0';
}

const struct json *record_get_json(struct record *record)
{
    if (!record->is_parsed)
        record->json = json_parse(&record->arena, record->text, record->length);
    record->is_parsed = true;
    return record->json;
}

bool record_is_planned(const struct record *record)
{
    return record->type == RECORD_RESULT || record->type == RECORD_INSTRUCTION ||
           record->type == RECORD_CACHE;
}

bool record_check_format(struct record *machine, struct error *error)
{
    int64_t format = json_get_integer(record_get_json(machine), "format");
    return format <= RECORD_FORMAT ||
           fail(error, "these results are in format %ld; a later barecount reads them", format);
}

/* Returns the comma after the top-level field that follows `cursor`, or `end` if there is none. */
static const char *skip_field(const char *cursor, const char *end)
{
    int depth = 0;
    for (bool in_string = false; ++cursor < end;) {
        if (*cursor == '\\')
            cursor++;
        else if (*cursor == '"')
            in_string = !in_string;
        else if (!in_string && *cursor == ',' && depth == 0)
            return cursor;
        else if (!in_string)
            depth += (*cursor == '{' || *cursor == '[') - (*cursor == '}' || *cursor == ']');
    }
    return end;
}

/* Returns the first top-level field of `record` that starts with `prefix`, or else `end`. */
static const char *find_field(const struct record *record, const char *end, const char *prefix)
{
    const char *field = record->text;
    while (field < end && strncmp(field, prefix, strlen(prefix)) != 0)
        field = skip_field(field, end);
    return field;
}

/* This is all that most callers need of a result, so it avoids parsing the rest. */
enum status record_get_status(struct record *record)
{
    static const char prefix[] = ",\"status\":\"";
    const char *end = record->text + record->length - MIN(record->length, TRAILER_LENGTH);
    const char *field = record->is_parsed ? end : find_field(record, end, prefix);
    const char *name = field + MIN(strlen(prefix), (size_t)(end - field));
    const char *quote = memchr(name, '"', (size_t)(end - name));
    if (!quote)
        return status_read(record_get_json(record));
    return (enum status)find_name(status_names, STATUS_ERROR, name, (size_t)(quote - name));
}

void record_set_field(struct record *record, const char *key, const char *value)
{
    const char *prefix = arena_printf(&record->arena, ",\"%s\":", key);
    const char *end = record->text + record->length - TRAILER_LENGTH;
    const char *field = find_field(record, end, prefix);
    const char *rest = skip_field(field, end);

    struct text edited = {};
    text_append(&edited, record->text, (size_t)(field - record->text));
    text_add(&edited, prefix);
    text_add(&edited, value);
    text_append(&edited, rest, (size_t)(end - rest));
    record_close(&edited, 0);
    record->length = edited.length - 1;
    record->text = arena_copy(&record->arena, edited.data, record->length);
    record->is_parsed = false;
    text_free(&edited);
}

void record_set_integer(struct record *record, const char *key, int64_t value)
{
    record_set_field(record, key, arena_printf(&record->arena, "%ld", value));
}

void record_set_target(struct record *machine, const char *target)
{
    struct text quoted = {};
    json_put_string(&quoted, nullptr, target);
    record_set_field(machine, "target", quoted.data);
    text_free(&quoted);
}

void record_append(const struct record *record, struct text *out)
{
    text_append(out, record->text, record->length);
    text_add(out, "\n");
}

bool sink_write_all(const struct sink *sink, struct text *records, struct error *error)
{
    bool ok = true;
    RECORD_EACH (record, text_string(records))
        ok = ok && sink_write(sink, &record, error);
    text_free(records);
    return ok;
}
