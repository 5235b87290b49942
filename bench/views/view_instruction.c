/* The table and CSV views of an "instruction" record. */
#include "bench/views/views.h"

#include "bench/record/schema.h"
#include "bench/render/csv.h"
#include "lib/libc.h"

#define FORM_WIDTH 30
#define FIGURE_WIDTH 14
#define PAIR_COLUMN (FORM_WIDTH + 2 * FIGURE_WIDTH + 1)
#define COUNT_WIDTH 19
#define UNSUPPORTED_PREFIX "this CPU lacks "

static struct cell format_figure(struct table *table, const struct json *record,
                                 const struct json *figure)
{
    struct quantity quantity = quantity_read(record, figure);
    if (quantity.reason) {
        table_add_missing(table, *figure->key ? figure->key : "latency", quantity.reason);
        return (struct cell){"- "};
    }
    bool is_bound = json_get(figure, "bound");
    if (is_bound)
        table_add_note(table,
                       "<= is an upper bound: the code that shows it may take time of its own");
    if (quantity.is_noisy)
        table_add_note(table, "? did not settle, or was disturbed");
    struct cell low = table_format_number(table, &quantity, 2), cell;
    if (!json_get(figure, "high")) {
        snprintf(cell.text, sizeof(cell.text), "%s%s", is_bound ? "<=" : "", low.text);
        return cell;
    }
    table_add_note(table, "A-B depends on the data, or on the code around it: --show-code");
    snprintf(cell.text, sizeof(cell.text), "%s%s-%.2f ", is_bound ? "<=" : "", cell_trim(&low),
             json_get_real(figure, "high"));
    return cell;
}

static void end_line(struct text *line, struct text *out)
{
    text_add(out, text_string(line));
    table_end_line(out);
    text_truncate(line, 0);
}

/* Appends `cell` right-aligned at column `end`, on a new line if `line` is too full. */
static void add_cell(struct text *line, const char *cell, size_t end, struct text *out)
{
    if (line->length + strlen(cell) >= end)
        end_line(line, out);
    table_pad_field(line, end, line->length + strlen(cell));
    text_add(line, cell);
}

static bool is_near(const struct json *a, const struct json *b, const char *key)
{
    return __builtin_fabs(json_get_real(a, key) - json_get_real(b, key)) <=
           0.01 * json_get_real(a, key);
}

static bool can_share_line(const struct json *a, const struct json *b)
{
    return strcmp(json_get_string(a, "to"), json_get_string(b, "to")) == 0 &&
           json_get(a, "value") && is_near(a, b, "value") && is_near(a, b, "high") &&
           !json_get(a, "bound") == !json_get(b, "bound") &&
           json_get_bool(a, "noisy") == json_get_bool(b, "noisy");
}

/* Appends a line for each latency, merging consecutive ones with the same destination and value. */
static void add_latencies(struct table *table, const struct json *record, struct text *line,
                          struct text *out)
{
    for (const struct json *first = json_first(json_get(record, "latency")), *next; first;
         first = next) {
        add_cell(line, format_figure(table, record, first).text, PAIR_COLUMN - 1, out);
        for (next = first; next == first ||
                           (next && line->length < TABLE_WIDTH - 14 && can_share_line(first, next));
             next = next->next) {
            text_add(line, next == first ? " " : ",");
            text_add_printable(line, json_get_string(next, "from"));
        }
        text_add(line, " > ");
        text_add_printable(line, json_get_string(first, "to"));
        end_line(line, out);
    }
}

static void add_count(struct text *line, const char *name, const char *value, struct text *out)
{
    size_t width = ALIGN_UP(strlen(name) + strlen(value) + 3, COUNT_WIDTH);
    if (line->length + width > TABLE_WIDTH && line->length > 0)
        end_line(line, out);
    size_t end = line->length + width;
    text_add(line, "  ");
    text_add_printable(line, name);
    table_pad_field(line, end, line->length + strlen(value));
    text_add(line, value);
}

static void add_counts(struct table *table, const struct json *record, struct text *line,
                       struct text *out)
{
    const struct json *uops = json_get(record, "uops");
    struct quantity port = quantity_read(record, uops);
    if (port.reason)
        table_add_note(table, "There are no uops or ports: %s", port.reason);
    else
        add_count(line, "uops", format_figure(table, record, uops).text, out);
    JSON_EACH (count, json_get(record, "ports")) {
        port.value = count->number;
        add_count(line, count->key, table_format_number(table, &port, 2).text, out);
    }
    JSON_EACH (count, json_get(record, "counts"))
        add_count(line, count->key, format_figure(table, record, count).text, out);
    if (line->length > 0)
        end_line(line, out);
}

static void add_heading(struct table *table, struct text *out)
{
    char heading[TABLE_WIDTH + 1];
    snprintf(heading, sizeof(heading), "%-*s%*s %*s  from > to", FORM_WIDTH, "cycles for each",
             FIGURE_WIDTH - 1, "throughput", FIGURE_WIDTH - 1, "latency");
    if (table_set_heading(table, heading))
        text_printf(out, "\n%s\n", heading);
}

void table_add_instruction(struct table *table, const struct json *record, struct text *out)
{
    const char *message = json_get_string(record, "message");
    const struct json *throughput = json_get(record, "throughput");
    if (strncmp(message, UNSUPPORTED_PREFIX, strlen(UNSUPPORTED_PREFIX)) == 0) {
        table_add_note(table, "Forms of %s are left out: %s", json_get_string(record, "extension"),
                       message);
        return;
    }
    struct text line = {};
    add_heading(table, out);
    if (table->shows_cpu)
        text_printf(&line, "cpu %ld: ", json_get_integer(record, "cpu"));
    text_add_printable(&line, json_get_string(record, "form"));
    if (throughput) {
        add_cell(&line, format_figure(table, record, throughput).text, FORM_WIDTH + FIGURE_WIDTH,
                 out);
        add_latencies(table, record, &line, out);
        if (line.length > 0)
            end_line(&line, out);
        add_counts(table, record, &line, out);
    }
    if (!throughput || status_is_failure(status_read(record)))
        table_printf(out, 4, "%s  %s: %s", text_string(&line), json_get_string(record, "status"),
                     message);
    text_free(&line);
}

#define HEADING(name, ...) "," #name
#define NAME(name, ...) #name,

const char csv_instruction_heading[] =
    "run,target,cpu,form,extension,status,figure,from,to,value,high,bound,source,noisy,message,"
    "uops" PORT_COLUMNS(HEADING) ",asm,init,copies,bridges";

static void put_row(const struct json *record, const char *prefix, const char *name,
                    const struct json *figure, struct text *out)
{
    static const char *const ports[] = {PORT_COLUMNS(NAME)};
    const struct json *counted = figure == json_get(record, "throughput") ? record : nullptr;
    text_add(out, prefix);
    CSV_PUT(out, record, "form", "extension", "status");
    csv_put_text(out, name);
    CSV_PUT(out, figure, "from", "to", "value", "high", "bound", "source");
    csv_put_bool(out, figure, "noisy");
    csv_put_text(out, json_get(figure, "reason") ? json_get_string(figure, "reason")
                                                 : json_get_string(record, "message"));
    CSV_PUT(out, json_get(counted, "uops"), "value");
    for (size_t i = 0; i < ARRAY_SIZE(ports); i++)
        CSV_PUT(out, json_get(counted, "ports"), ports[i]);
    CSV_PUT(out, figure, "asm", "init", "copies", "bridges");
    text_add(out, "\n");
}

void csv_add_instruction(const struct json *record, const char *prefix, struct text *out)
{
    put_row(record, prefix, "throughput", json_get(record, "throughput"), out);
    JSON_EACH (latency, json_get(record, "latency"))
        put_row(record, prefix, "latency", latency, out);
    JSON_EACH (count, json_get(record, "counts"))
        put_row(record, prefix, count->key, count, out);
}
