/* The table and CSV views of the "response" and "scan" records. */
#include "bench/views/views.h"

#include "bench/record/schema.h"
#include "bench/render/csv.h"

#define INDENT 12
#define MAX_SHOWN_KERNELS 3

const char csv_response_heading[] = "run,target,cpu,code,event,tracks,ratio,kernel,value,source";

static void add_number(struct table *table, const struct json *response, double value,
                       struct text *line)
{
    struct quantity quantity = quantity_read_count(response, response, "");
    quantity.value = value;
    struct cell cell = table_format_number(table, &quantity, value > 0 && value < 0.1 ? 4 : 2);
    text_add(line, cell_trim(&cell));
}

/* Returns the rank of `count` among `counts`, from 0 for the largest. Ties keep their order. */
static size_t get_rank(const struct json *counts, const struct json *count)
{
    size_t rank = 0;
    bool is_earlier = true;
    JSON_EACH (other, counts) {
        is_earlier &= other != count;
        rank += other->number > count->number || (is_earlier && other->number == count->number);
    }
    return rank;
}

static void add_largest(struct table *table, const struct json *response, struct text *line)
{
    const struct json *counts = json_get(response, "counts");
    size_t nonzero_count = 0;
    JSON_EACH (count, counts) {
        nonzero_count += count->number > 0;
        if (count->number <= 0 || nonzero_count > SCAN_MAX_KERNELS ||
            get_rank(counts, count) >= MAX_SHOWN_KERNELS)
            continue;
        text_printf(line, "%s%s ", line->length ? ", " : "", count->key);
        add_number(table, response, count->number, line);
    }
    if (nonzero_count > MAX_SHOWN_KERNELS)
        text_printf(line, ", and %zu more", nonzero_count - MAX_SHOWN_KERNELS);
}

static void add_heading(struct table *table, const struct json *record, struct text *out)
{
    struct text heading = {};
    text_printf(&heading, "%-*sEvent, and its largest counts for one copy", INDENT, "Code");
    if (table->shows_cpu)
        text_printf(&heading, ", on cpu %ld", json_get_integer(record, "cpu"));
    if (table_set_heading(table, heading.data))
        text_printf(out, "\n%s\n", heading.data);
    text_free(&heading);
}

void table_add_response(struct table *table, const struct json *response, struct text *out)
{
    const struct json *tracks = json_get(response, "tracks");
    const char *name = json_get_string(response, "name");
    struct text line = {};
    add_heading(table, response, out);
    text_add(&line, *name ? name : "UNDOCUMENTED");
    if (tracks) {
        text_add(&line, " = ");
        add_number(table, response, json_get_real(tracks, "ratio"), &line);
        text_printf(&line, " x %s", json_get_string(tracks, "event"));
    }
    table_printf(out, INDENT + 2, "%-*s%s", INDENT, json_get_string(response, "code"), line.data);
    text_truncate(&line, 0);
    add_largest(table, response, &line);
    table_printf(out, INDENT + 2, "%*s%s", INDENT + 2, "", line.data);
    text_free(&line);
}

void table_add_scan(struct table *table, const struct json *scan, struct text *out)
{
    if (!json_get_bool(scan, "done"))
        return;
    text_truncate(&table->heading, 0);
    text_add(out, "\n");
    table_printf(
        out, 2,
        "Codes: %ld tried, %ld listed, %ld folded into unit masks with fewer bits, %ld passed "
        "over, %ld refused by the target.",
        json_get_integer(scan, "tried"), json_get_integer(scan, "listed"),
        json_get_integer(scan, "folded"), json_get_integer(scan, "avoided"),
        json_get_integer(scan, "refused"));
    if (json_get(scan, "reason"))
        table_printf(out, 2, "The scan ended early: %s", json_get_string(scan, "reason"));
    if (!json_get_bool(scan, "has_names"))
        table_printf(out, 2, "This build has no names for this core, so UNDOCUMENTED says little.");
    JSON_EACH (kernel, json_get(scan, "left_out"))
        if (kernel->type == JSON_STRING)
            table_printf(out, 2, "Left out %s: %s", kernel->key, kernel->string);
}

void csv_add_response(const struct json *response, const char *prefix, struct text *out)
{
    const struct json *tracks = json_get(response, "tracks");
    JSON_EACH (count, json_get(response, "counts")) {
        text_add(out, prefix);
        CSV_PUT(out, response, "code", "name");
        CSV_PUT(out, tracks, "event", "ratio");
        csv_put_text(out, count->key);
        json_put_real(out, nullptr, count->number);
        CSV_PUT(out, response, "source");
        text_add(out, "\n");
    }
}
