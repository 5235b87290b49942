/* The CSV rows of results and of advice. */
#include "bench/render/csv.h"
#include "bench/views/view_array.h"
#include "bench/views/views.h"
#include "lib/libc.h"

/* write_result_row() writes the cells in this order, for results and for advice. */
const char csv_result_heading[] =
    "run,target,cpu,kernel,params,status,event,value,min,max,unit,per_work,"
    "work_unit,source,emulated,message,socket,core,thread,type,cpus,with,with_cpus,"
    "ns,ns_noisy,rate,rate_unit,variant,ratio,ratio_uncertainty,ratio_noisy";

static void put_cpus(struct text *out, const struct json *object)
{
    struct text list = {};
    /* Separated by spaces, since a spreadsheet would read 1-3 as a date. */
    JSON_EACH (cpu, json_get(object, "cpus"))
        text_printf(&list, "%s%.0f", list.length ? " " : "", cpu->number);
    csv_put_text(out, text_string(&list));
    text_free(&list);
}

/* Appends the cells from "socket" to "with_cpus". */
static void put_location(struct text *out, const struct json *result)
{
    static const char *const levels[] = {"socket", "core", "thread"};
    const struct json *location = json_get(result, "site");
    for (size_t i = 0; i < ARRAY_SIZE(levels); i++)
        text_printf(out, location ? ",%ld" : ",", json_get_integer(location, levels[i]));
    CSV_PUT(out, location, "type");
    put_cpus(out, result);
    CSV_PUT(out, json_get(result, "with"), "kernel");
    put_cpus(out, json_get(result, "with"));
}

/* Appends "yes" or "no" for the flag "noisy" of `quantity`, or an empty cell if it is null. */
static void put_noisy(struct text *out, const struct json *quantity)
{
    if (quantity)
        csv_put_bool(out, quantity, "noisy");
    else
        csv_put_text(out, "");
}

/* Appends the cells from "ns" to "variant". */
static void put_time_and_variant(struct text *out, const struct json *result)
{
    CSV_PUT(out, json_get(result, "time"), "value");
    put_noisy(out, json_get(result, "time"));
    CSV_PUT(out, json_get(result, "rate"), "value", "unit");
    CSV_PUT(out, result, "variant");
}

/* The cells that are the same in all rows of one record. */
struct common_cells {
    struct text prefix; /* from "run" to "status" */
    struct text suffix; /* from "socket" to "variant" */
    const struct json *ratio;
    const char *work_unit, *message;
    bool is_emulated, has_counts;
};

static struct common_cells format_cells(const struct json *record, const char *prefix,
                                        const char *status)
{
    struct common_cells cells = {
        .ratio = json_get(record, "ratio"),
        .work_unit = json_get_string(record, "work_unit"),
        .message = json_get_string(record, "message"),
        .is_emulated = json_get_bool(record, "emulated"),
        .has_counts = json_get_integer(record, "passes") > 0,
    };
    text_add(&cells.prefix, prefix);
    csv_put_kernel(&cells.prefix, record);
    csv_put_text(&cells.prefix, status);
    put_location(&cells.suffix, record);
    put_time_and_variant(&cells.suffix, record);
    return cells;
}

static void free_cells(struct common_cells *cells)
{
    text_free(&cells->prefix);
    text_free(&cells->suffix);
}

static const char *get_message(const struct common_cells *cells, const struct json *entry)
{
    if (entry->type == JSON_STRING)
        return entry->string;
    if (cells->has_counts && json_get(entry, "reason"))
        return json_get_string(entry, "reason");
    return json_get(entry, "flag") ? json_get_string(entry, "flag") : cells->message;
}

/*
 * Appends the row of `entry`: a count, metric, input or output of a result, or a string of advice.
 * A member that `entry` lacks gives an empty cell.
 */
static void write_result_row(struct text *out, const struct common_cells *cells,
                             const struct json *entry, const char *source)
{
    text_add(out, cells->prefix.data);
    csv_put_text(out, entry->key);
    CSV_PUT(out, entry, "value", "min", "max", "unit", "per_work");
    csv_put_text(out, cells->work_unit);
    csv_put_text(out, source);
    text_add(out, cells->is_emulated ? ",yes" : ",no");
    csv_put_text(out, get_message(cells, entry));
    text_add(out, cells->suffix.data);
    bool has_ratio = strcmp(json_get_string(cells->ratio, "event"), entry->key) == 0;
    CSV_PUT(out, has_ratio ? cells->ratio : nullptr, "value", "uncertainty");
    put_noisy(out, has_ratio ? cells->ratio : nullptr);
    text_add(out, "\n");
}

/* The co-runners' rate can be noisy in a result that is not. */
static void add_corunner_rate(const struct json *result, const char *prefix, struct text *out)
{
    const struct json *rate = json_get(result, "with_rate");
    bool is_noisy = json_get_bool(rate, "noisy") && status_read(result) == STATUS_OK;
    struct common_cells cells =
        format_cells(result, prefix, is_noisy ? "noisy" : json_get_string(result, "status"));
    write_result_row(out, &cells, rate, json_get_string(rate, "source"));
    free_cells(&cells);
}

void csv_add_result(const struct json *result, const char *prefix, struct text *out)
{
    struct common_cells cells = format_cells(result, prefix, json_get_string(result, "status"));
    static const char *const lists[] = {"counts", "metrics", "inputs"};
    for (size_t i = 0; i < ARRAY_SIZE(lists); i++)
        JSON_EACH (count, json_get(result, lists[i]))
            write_result_row(out, &cells, count, json_get_string(count, "source"));
    JSON_EACH (output, json_get(result, "outputs"))
        write_result_row(out, &cells, output, "kernel");
    if (json_get(result, "with_rate"))
        add_corunner_rate(result, prefix, out);
    JSON_EACH (array, json_get(result, "arrays"))
        for (struct array_row row = {.array = array}; array_advance_row(&row);)
            write_result_row(out, &cells, &row.entry, json_get_string(array, "source"));
    free_cells(&cells);
}

/* Writes a row for each string of the advice, with the columns of a result. */
void csv_add_advice(const struct json *advice, const char *prefix, struct text *out)
{
    static const char *const keys[] = {"verdict", "reason", "try", "run"};
    struct common_cells cells = format_cells(advice, prefix, "advice");
    for (size_t i = 0; i < ARRAY_SIZE(keys); i++) {
        const struct json *member = json_get(advice, keys[i]), *list = json_first(member);
        for (const struct json *item = list ?: member; item && item->type == JSON_STRING;
             item = list ? item->next : nullptr)
            write_result_row(out, &cells,
                             &(struct json){JSON_STRING, keys[i], .string = item->string}, "");
    }
    free_cells(&cells);
}
