#include "bench/report/printer.h"

#include "bench/render/csv.h"
#include "bench/views/view_array.h"
#include "bench/views/view_profile.h"
#include "lib/libc.h"

/* A type that has no function for a format is omitted from that format. */
static const struct view {
    table_view *table;
    csv_view *csv;
    const char *csv_heading;
} views[RECORD_OTHER + 1] = {
    [RECORD_MACHINE] = {.table = table_add_machine},
    [RECORD_RESULT] = {table_add_metrics, csv_add_result, csv_result_heading},
    [RECORD_ADVICE] = {table_add_advice, csv_add_advice, csv_result_heading},
    [RECORD_INSTRUCTION] = {table_add_instruction, csv_add_instruction, csv_instruction_heading},
    [RECORD_CACHE] = {table_add_cache, csv_add_cache, csv_cache_heading},
    [RECORD_FIGURE] = {nullptr, csv_add_figure, csv_figure_heading},
    [RECORD_PROFILE] = {table_add_profile, csv_add_profile, csv_profile_heading},
    [RECORD_TRACE] = {table_add_trace, csv_add_trace, csv_trace_heading},
    [RECORD_RESPONSE] = {table_add_response, csv_add_response, csv_response_heading},
    [RECORD_SCAN] = {.table = table_add_scan},
    [RECORD_COMPARISON] = {.table = table_add_comparison},
    [RECORD_CHANGE] = {table_add_change, csv_add_change, csv_change_heading},
    [RECORD_TALLY] = {.table = table_add_tally},
    [RECORD_SELFTEST] = {.table = table_add_selftest},
};

static const struct view *get_view(enum record_type type, const struct json *json)
{
    static const struct view loads = {table_add_loads, csv_add_loads, csv_loads_heading};
    static const struct view branches = {table_add_branches, csv_add_branches,
                                         csv_branches_heading};
    if (type == RECORD_PROFILE && json_get(json, "memory"))
        return &loads;
    return type == RECORD_PROFILE && json_get(json, "branches") ? &branches : &views[type];
}

/* Appends the parts of the table that were held until the end of a run. */
static void flush_views(struct printer *printer, struct text *out)
{
    sweep_flush(&printer->sweep, &printer->table, out);
    matrix_flush(&printer->matrix, out);
    scaling_flush(&printer->scaling, &printer->table, out);
    load_flush(&printer->load, &printer->table, out);
    plot_flush(&printer->plot, &printer->table, out);
    ratios_flush(&printer->ratios, out);
    summary_flush(&printer->summary, out);
    table_flush(&printer->table, out);
    csv_table_flush(&printer->csv, out);
}

/* Gives `result` a point in the plot, and then a cell in the matrix or a row of its own. */
static void add_result(struct printer *printer, const struct json *result, struct text *out)
{
    bool is_pair = json_get_bool(json_get(result, "with"), "pair") && !json_get(result, "variant");
    scaling_add_result(&printer->scaling, &printer->table, result, out);
    load_add_result(&printer->load, &printer->table, result, out);
    ratios_add_result(&printer->ratios, &printer->table, result);
    /* The builds of a sweep would form one curve. Their ratios take the place of a plot. */
    if (!json_get(result, "variant"))
        plot_add_result(&printer->plot, &printer->table, result, out);
    if (!is_pair)
        matrix_flush(&printer->matrix, out);
    if (is_pair && json_get_integer(result, "passes") > 0)
        matrix_add_result(&printer->matrix, &printer->table, result, out);
    else if (printer->table.is_in_sweep)
        sweep_add_row(&printer->sweep, &printer->table, result, out);
    else
        table_add_result(&printer->table, result, out);
}

static void add_to_table(struct printer *printer, enum record_type type, const struct json *json,
                         struct text *out)
{
    if (type == RECORD_MACHINE || type == RECORD_END || type == RECORD_COMPARISON ||
        type == RECORD_SELFTEST)
        flush_views(printer, out);
    if (type == RECORD_MACHINE && printer->run_count > 1)
        text_add(out, "\n");
    printer->table.is_in_sweep = printer->sweep.has_rows;
    if (type == RECORD_RESULT && !summary_hide_result(&printer->summary, json))
        add_result(printer, json, out);
    if (type == RECORD_FIGURE) {
        plot_mark_step(&printer->plot, json);
        summary_add_figure(&printer->summary, &printer->table, json);
    }
    if (views[type].table)
        get_view(type, json)->table(&printer->table, json, out);
    if (type == RECORD_RESULT)
        table_add_arrays(&printer->table, json, out);
}

static void add_held_records(struct printer *printer, struct text *out)
{
    struct text held = printer->sweep.held;
    printer->sweep.held = (struct text){};
    RECORD_EACH (record, text_string(&held))
        add_to_table(printer, record.type, record_get_json(&record), out);
    text_free(&held);
}

/* Adds `record` to the table, unless the next result must first show whether it is of a sweep. */
static void add_or_hold(struct printer *printer, struct record *record, struct text *out)
{
    if (sweep_ends_before(&printer->sweep, record)) {
        add_held_records(printer, out);
        sweep_flush(&printer->sweep, &printer->table, out);
    }
    if (!printer->table.is_verbose && sweep_hold_record(&printer->sweep, record))
        return;
    add_held_records(printer, out);
    add_to_table(printer, record->type, record_get_json(record), out);
}

void printer_flush(struct printer *printer, struct text *out)
{
    add_held_records(printer, out);
    flush_views(printer, out);
}

static void add_to_csv(struct printer *printer, const struct view *view, const struct json *json,
                       struct text *out)
{
    /* A profile or trace replaces its result, so that the output has only one heading. */
    if (!view->csv || json_get(json, "followed_by"))
        return;
    struct text prefix = {}, rows = {};
    csv_write_prefix(&prefix, printer->run_count, printer->target, json);
    view->csv(json, prefix.data, &rows);
    csv_table_add_rows(&printer->csv, view->csv_heading, json, text_string(&rows), out);
    text_free(&rows);
    text_free(&prefix);
}

bool printer_add_record(struct printer *printer, struct record *record, struct text *out,
                        struct error *error)
{
    const struct json *json = record_get_json(record);
    if (!*json_get_string(json, "type"))
        return fail(error, "the line is not a valid JSON record");
    if (record->type == RECORD_MACHINE) {
        if (!record_check_format(record, error))
            return false;
        printer->run_count++;
        if (printer->format == FORMAT_CSV)
            csv_table_add_machine(&printer->csv, json);
        printer->is_run_open = true;
        printer->planned_count = (size_t)json_get_integer(json, "planned");
        snprintf(printer->target, sizeof(printer->target), "%s", json_get_string(json, "target"));
    } else if (record->type == RECORD_END) {
        printer->is_run_open = false;
    } else if (record->type == RECORD_SELFTEST) {
        printer->has_failed_selftest |= verdict_read(json) == VERDICT_FAIL;
    } else if (record_is_planned(record)) {
        printer->result_count++;
        printer->failed_count += status_is_failure(record_get_status(record));
    }

    if (printer->format == FORMAT_TABLE)
        add_or_hold(printer, record, out);
    else if (printer->format == FORMAT_CSV)
        add_to_csv(printer, get_view(record->type, json), json, out);
    else if (printer->format == FORMAT_JSON)
        record_append(record, out);
    else if (printer->format == FORMAT_FOLDED && record->type == RECORD_PROFILE)
        folded_add_profile(json, out);
    return true;
}
