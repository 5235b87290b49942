#include "bench/render/csv_table.h"

#include "bench/render/csv.h"
#include "lib/libc.h"

#define MAX_HELD_BYTES (2 * MiB)

/* A line of the held text that lacks the columns of the parameters that came after it. */
struct held_line {
    size_t end_offset; /* of its newline */
    size_t name_count;
    const char *heading; /* if the line is one; otherwise null */
};

static bool has_column(const char *heading, const char *name)
{
    for (size_t length; *heading; heading += length + (heading[length] != '\0')) {
        length = strcspn(heading, ",");
        if (strncasecmp(heading, name, length) == 0 && !name[length])
            return true;
    }
    return false;
}

/* Appends the cells of the names from index `first`: those of `heading`, or empty if it is null. */
static void put_names(const struct param_names *names, size_t first, const char *heading,
                      struct text *out)
{
    struct text cell = {};
    for (size_t i = first; i < names->count; i++) {
        text_truncate(&cell, 0);
        if (heading)
            text_printf(&cell, "%s%s", has_column(heading, names->items[i]) ? "params." : "",
                        names->items[i]);
        csv_put_text(out, text_string(&cell));
    }
    text_free(&cell);
}

static const struct json *find_param(const struct json *record, const char *name)
{
    size_t length = strlen(PARAM_CORUNNER_PREFIX);
    if (strncmp(name, PARAM_CORUNNER_PREFIX, length) == 0)
        return json_get(json_get(json_get(record, "with"), "params"), name + length);
    return json_get(json_get(record, "params"), name);
}

static void put_values(const struct param_names *names, const struct json *record, struct text *out)
{
    for (size_t i = 0; i < names->count; i++) {
        const struct json *param = find_param(record, names->items[i]);
        if (param && param->type == JSON_NUMBER) {
            text_add(out, ",");
            param_append_value(out, param);
        } else {
            csv_put_text(out, param && param->type == JSON_STRING ? param->string : "");
        }
    }
}

static void end_line(struct csv_table *table, bool has_params, const char *heading,
                     struct text *out)
{
    if (table->is_deferred && has_params)
        ARENA_PUSH(&table->names.arena, table->held_lines, table->held_count,
                   (struct held_line){out->length, table->names.count, heading});
    text_add(out, "\n");
}

static void add_heading(struct csv_table *table, const char *heading, bool has_params,
                        struct text *out)
{
    text_printf(out, "%s%s", table->heading ? "\n" : "", heading);
    if (has_params)
        put_names(&table->names, 0, heading, out);
    end_line(table, has_params, heading, out);
    table->heading = heading;
}

/* Appends the held text to `out`, with all the columns so far, and ends the deferral. */
static void release_text(struct csv_table *table, struct text *out)
{
    const char *text = text_string(&table->held_text);
    size_t offset = 0;
    for (size_t i = 0; i < table->held_count; i++) {
        const struct held_line *line = &table->held_lines[i];
        text_append(out, text + offset, line->end_offset - offset);
        put_names(&table->names, line->name_count, line->heading, out);
        offset = line->end_offset;
    }
    text_add(out, text + offset);
    text_free(&table->held_text);
    table->held_count = 0;
    table->is_deferred = false;
}

void csv_table_add_machine(struct csv_table *table, const struct json *machine)
{
    JSON_EACH (name, json_get(machine, "param_names"))
        if (name->type == JSON_STRING && (table->is_deferred || !table->heading))
            param_names_add(&table->names, name->string);
}

void csv_table_add_rows(struct csv_table *table, const char *heading, const struct json *record,
                        const char *rows, struct text *out)
{
    if (table->held_text.length > MAX_HELD_BYTES)
        release_text(table, out);
    bool has_params = has_column(heading, "params");
    /* A heading that has been printed cannot gain a column. */
    if (has_params && (table->is_deferred || table->heading != heading))
        JSON_EACH (param, json_get(record, "params"))
            param_names_add(&table->names, param->key);
    out = table->is_deferred ? &table->held_text : out;
    if (table->heading != heading)
        add_heading(table, heading, has_params, out);
    struct text cells = {};
    if (has_params)
        put_values(&table->names, record, &cells);
    for (size_t length; *rows; rows += length + (rows[length] != '\0')) {
        length = strcspn(rows, "\n");
        text_append(out, rows, length);
        text_add(out, text_string(&cells));
        end_line(table, has_params, nullptr, out);
    }
    text_free(&cells);
}

void csv_table_flush(struct csv_table *table, struct text *out)
{
    release_text(table, out);
    arena_free(&table->names.arena);
    *table = (struct csv_table){};
}
