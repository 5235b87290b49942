#include "bench/views/view_sweep.h"

#include "bench/views/views.h"
#include "lib/libc.h"
#include "lib/unicode.h"

/* Results with equal parameters, of several CPUs or variants, are held up to this number. */
#define MAX_HELD_RESULTS 32
/* The columns that a band leaves for the marks of footnotes. */
#define MARKS_WIDTH 5

/* Returns false if `result` has no row, or has more to show than a row can hold. */
static bool fits_row(const struct json *result)
{
    JSON_EACH (metric, json_get(result, "metrics"))
        if ((json_get(metric, "topdown") && json_get(metric, "value")) || json_get(metric, "flag"))
            return false;
    return !json_get_bool(json_get(result, "with"), "pair") && !json_get(result, "summarised") &&
           !json_get(result, "followed_by") && !json_get(result, "survey") &&
           !json_get(result, "arrays");
}

static bool has_same_kernel(const struct json *a, const struct json *b)
{
    return strcmp(json_get_string(a, "kernel"), json_get_string(b, "kernel")) == 0 &&
           json_count(json_get(a, "params")) == json_count(json_get(b, "params"));
}

/* Returns the position, from 1, of the last parameter that differs in `a` and `b`, or 0. */
static size_t find_last_difference(const struct json *a, const struct json *b)
{
    size_t position = 0, last = 0;
    a = json_first(json_get(a, "params"));
    for (b = json_first(json_get(b, "params")); a && b; a = a->next, b = b->next) {
        position++;
        if (a->number != b->number || strcmp(a->string ?: "", b->string ?: "") != 0)
            last = position;
    }
    return last;
}

bool sweep_ends_before(const struct sweep_table *sweep, struct record *record)
{
    const struct json *result = record_get_json(record);
    return sweep->first && record->type == RECORD_RESULT &&
           !(has_same_kernel(sweep->first, result) && fits_row(result) &&
             has_same_kernel(json_get(sweep->first, "with"), json_get(result, "with")));
}

/* Returns true if `result` may turn out to be one of the first rows of `sweep`. */
static bool classify_result(struct sweep_table *sweep, struct record *record)
{
    const struct json *result = record_get_json(record), *with = json_get(result, "with");
    if (!sweep->first && fits_row(result) &&
        (json_first(json_get(result, "params")) || json_first(json_get(with, "params"))))
        sweep->first = json_parse(&sweep->arena, record->text, record->length);
    if (!sweep->first || sweep->has_rows)
        return false;
    /* The last parameter varies fastest, so any after the one that differs are constant. */
    sweep->key_count = find_last_difference(sweep->first, result);
    sweep->has_rows =
        sweep->key_count || find_last_difference(json_get(sweep->first, "with"), with);
    return !sweep->has_rows && sweep->held_count++ < MAX_HELD_RESULTS;
}

bool sweep_hold_record(struct sweep_table *sweep, struct record *record)
{
    bool is_held = record->type == RECORD_RESULT
                       ? classify_result(sweep, record)
                       : record->type == RECORD_ADVICE && sweep->held.length > 0;
    if (is_held)
        record_append(record, &sweep->held);
    return is_held;
}

static const struct sweep_column *find_column(const struct sweep_columns *columns,
                                              const struct sweep_column *column, size_t hint)
{
    for (size_t i = 0; i < columns->count; i++) {
        const struct sweep_column *other = &columns->items[(i + hint) % columns->count];
        if (other->is_key == column->is_key && strcmp(other->heading, column->heading) == 0)
            return other;
    }
    return nullptr;
}

static bool has_columns_for(const struct sweep_table *sweep, const struct sweep_columns *row)
{
    for (size_t i = 0; i < row->count; i++)
        if (!find_column(&sweep->layout, &row->items[i], i))
            return false;
    return sweep->band_count > 0;
}

/* Appends the cells of `row` in `band` to `line`, or the headings if `row` is null. */
static void format_line(const struct sweep_table *sweep, size_t band,
                        const struct sweep_columns *row, struct text *line)
{
    size_t end = 0, used = 0;
    for (size_t i = 0; i < sweep->layout.count; i++) {
        const struct sweep_column *column = &sweep->layout.items[i];
        if (!column->is_key && column->band != band)
            continue;
        const struct sweep_column *cell = row ? find_column(row, column, i) : nullptr;
        const char *text = !row ? column->heading : cell ? cell->text : "- ";
        /* A number ends in a flag or a space, which its heading leaves room for. */
        size_t length = strlen(text), width = utf8_columns(text);
        bool is_padded = length > 0 && strchr(" ?)kMG", text[length - 1]) && row && !column->is_key;
        end += column->width;
        size_t start = MAX(used + 1, end - MIN(end, width + !is_padded));
        text_repeat(line, ' ', start - used);
        text_add(line, text);
        used = start + width;
    }
}

static void write_line(struct text *line, struct text *out)
{
    while (line->length > 0 && line->data[line->length - 1] == ' ')
        text_truncate(line, line->length - 1);
    table_wrap(out, text_string(line), 8);
    text_free(line);
}

static void write_heading(const struct sweep_table *sweep, size_t band, struct text *out)
{
    struct text line = {};
    text_add(out, "\n");
    table_wrap(out, text_string(&sweep->title), 4);
    format_line(sweep, band, nullptr, &line);
    write_line(&line, out);
}

static void flush_bands(struct sweep_table *sweep, struct table *table, struct text *out)
{
    for (size_t band = 1; band < sweep->band_count; band++) {
        write_heading(sweep, band, out);
        text_add(out, text_string(&sweep->bands[band]));
        text_free(&sweep->bands[band]);
    }
    if (sweep->band_count > 0)
        text_truncate(&table->heading, 0);
    arena_free(&sweep->layout.arena);
    sweep->layout = (struct sweep_columns){};
    sweep->band_count = 0;
}

/* Makes the columns of `row`, whose keys come first, the layout of `sweep`. */
static void set_layout(struct sweep_table *sweep, const struct sweep_columns *row)
{
    struct sweep_columns *layout = &sweep->layout;
    size_t keys_width = 0, values_width = 0, band = 0;
    for (size_t i = 0; i < row->count; i++) {
        struct sweep_column column = row->items[i];
        if (values_width && keys_width + values_width + column.width + MARKS_WIDTH > TABLE_WIDTH) {
            band++;
            values_width = 0;
        }
        *(column.is_key ? &keys_width : &values_width) += column.width;
        column.heading = arena_printf(&layout->arena, "%s", column.heading);
        column.text = nullptr;
        column.band = band;
        ARENA_PUSH(&layout->arena, layout->items, layout->count, column);
    }
    sweep->band_count = band + 1;
    sweep->bands = arena_alloc(&layout->arena, sweep->band_count * sizeof(*sweep->bands));
}

/* Appends the mark of the footnote `text` to `line`, or `text` itself if `table` is full. */
static void add_mark(struct table *table, struct text *text, struct text *line)
{
    size_t number = table_add_footnote(table, text_string(text));
    while (line->length > 0 && line->data[line->length - 1] == ' ')
        text_truncate(line, line->length - 1);
    if (number > 0)
        text_printf(line, " [%zu]", number);
    else
        text_printf(line, " [%s]", text_string(text));
    text_truncate(text, 0);
}

/* Turns the status of `result` and each line of its details into a footnote of `line`. */
static void add_footnotes(struct table *table, const struct json *result, struct text *line)
{
    struct text details = {}, note = {};
    enum status status = status_read(result);
    if (status == STATUS_NOISY || status == STATUS_SKIPPED) {
        text_printf(&note, "%s: ", status_get_name(status));
        text_add_printable(&note, json_get_string(result, "message"));
        add_mark(table, &note, line);
    }
    if (json_get_integer(result, "passes") > 0)
        table_add_details(table, result, &details);
    for (const char *cursor = text_string(&details); *cursor;) {
        cursor += strspn(cursor, " ");
        size_t length = strcspn(cursor, "\n");
        text_printf(&note, "%s%.*s", note.length ? " " : "", (int)length, cursor);
        cursor += length + 1;
        /* A wrapped line continues with a deeper indent. */
        if (strncmp(cursor, "   ", 3) != 0)
            add_mark(table, &note, line);
    }
    text_free(&details);
    text_free(&note);
}

void sweep_add_row(struct sweep_table *sweep, struct table *table, const struct json *result,
                   struct text *out)
{
    struct sweep_columns row = {};
    struct text title = {};
    sweep_format_cells(table, result, sweep->key_count, &row, &title);
    if (strcmp(text_string(&title), text_string(&sweep->title)) != 0 ||
        !has_columns_for(sweep, &row)) {
        flush_bands(sweep, table, out);
        set_layout(sweep, &row);
    }
    text_free(&sweep->title);
    sweep->title = title;
    if (table_set_heading(table, "sweep"))
        write_heading(sweep, 0, out);
    for (size_t band = 0; band < sweep->band_count; band++) {
        struct text line = {};
        format_line(sweep, band, &row, &line);
        if (band == 0)
            add_footnotes(table, result, &line);
        write_line(&line, band == 0 ? out : &sweep->bands[band]);
    }
    table_add_outcome(table, result, out);
    arena_free(&row.arena);
}

void sweep_flush(struct sweep_table *sweep, struct table *table, struct text *out)
{
    flush_bands(sweep, table, out);
    text_free(&sweep->title);
    text_free(&sweep->held);
    arena_free(&sweep->arena);
    *sweep = (struct sweep_table){};
}
