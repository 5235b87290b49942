/* Selects and formats the cells of one row of a sweep. */
#include "bench/views/view_sweep.h"
#include "bench/views/views.h"
#include "lib/libc.h"
#include "lib/unicode.h"

#define KEY_WIDTH 7
#define NAME_WIDTH 12
#define COUNT_WIDTH 11
#define RATE_WIDTH 10
#define UNCERTAINTY_WIDTH 7
#define GUTTER 1

static void add_cell(struct sweep_columns *row, const char *heading, const char *text, size_t width,
                     bool is_key)
{
    struct sweep_column cell = {.heading = table_copy_printable(&row->arena, heading),
                                .text = table_copy_printable(&row->arena, text),
                                .is_key = is_key};
    cell.width = MAX(width, utf8_columns(cell.heading) + GUTTER + 1);
    ARENA_PUSH(&row->arena, row->items, row->count, cell);
}

static void add_param(struct sweep_columns *row, const char *heading, const struct json *param)
{
    struct text value = {};
    table_append_param_value(&value, param);
    add_cell(row, heading, text_string(&value), param->string ? NAME_WIDTH : KEY_WIDTH, true);
    text_free(&value);
}

static void add_corunner(struct sweep_columns *row, const struct json *result, struct text *title)
{
    const struct json *with = json_get(result, "with");
    if (!with)
        return;
    text_add(title, ", with ");
    text_add_printable(title, json_get_string(with, "kernel"));
    text_add(title, " on ");
    table_append_cpus(title, json_first(json_get(with, "cpus")), nullptr);
    if (!json_get_bool(with, "loaded"))
        JSON_EACH (param, json_get(with, "params"))
            add_param(row, arena_printf(&row->arena, "with.%s", param->key), param);
}

static void add_cpu(struct sweep_columns *row, struct table *table, const struct json *result)
{
    struct text cpu = {};
    text_add(&cpu, table_format_cpu(table, result).text);
    if (json_get_bool(result, "total")) {
        text_add(&cpu, " ");
        table_append_cpus(&cpu, json_first(json_get(result, "cpus")), nullptr);
    }
    add_cell(row, "cpu", cpu.data, json_get(result, "cpus") ? NAME_WIDTH : KEY_WIDTH, true);
    text_free(&cpu);
}

/* Adds the member `key` of `object` under `heading`, if it is a number. */
static void add_value(struct sweep_columns *row, struct table *table, const struct json *result,
                      const struct json *object, const char *key, const char *heading)
{
    if (json_get(object, key))
        add_cell(row, heading, table_format_value(table, result, object, key).text, COUNT_WIDTH,
                 false);
}

static const char *format_heading(struct sweep_columns *row, const struct json *object)
{
    const char *unit = json_get_string(object, "unit");
    return *unit ? arena_printf(&row->arena, "%s, %s", object->key, unit) : object->key;
}

/* Adds a count or an output, or notes why it has no value. */
static void add_count(struct sweep_columns *row, struct table *table, const struct json *result,
                      const struct json *count)
{
    if (table_check_value(table, count))
        add_value(row, table, result, count, "value", format_heading(row, count));
}

static void add_uncertainty(struct sweep_columns *row, const struct json *result,
                            const struct json *count, const char *heading)
{
    struct quantity quantity = quantity_read(result, count);
    if (quantity.reason || quantity.is_emulated)
        return;
    double percent = quantity.uncertainty > 0 ? 100 * quantity.uncertainty / quantity.value : 0;
    const char *flag = quantity.is_noisy ? "?" : "";
    add_cell(row, heading,
             percent >= 0 && percent < 100 ? arena_printf(&row->arena, "%.1f%%%s", percent, flag)
                                           : arena_printf(&row->arena, ">100%%%s", flag),
             UNCERTAINTY_WIDTH, false);
}

static void add_rate(struct sweep_columns *row, struct table *table, const struct json *result,
                     const char *key, const char *heading_prefix)
{
    const struct json *rate = json_get(result, key);
    if (!rate || !table_check_value(table, rate))
        return;
    const char *prefix;
    struct cell cell = table_format_rate(table, result, rate, &prefix);
    add_cell(row, arena_printf(&row->arena, "%s%s", heading_prefix, json_get_string(rate, "unit")),
             arena_printf(&row->arena, "%s%.1s", cell.text, prefix), RATE_WIDTH, false);
}

static void add_values(struct sweep_columns *row, struct table *table, const struct json *result)
{
    const struct json *counts = json_get(result, "counts"), *cycles = json_get(counts, "cycles");
    bool shows_time = table_shows_time(result);
    JSON_EACH (count, counts) {
        /* The time replaces the ticks that it is derived from. */
        if (!shows_time || strcmp(count->key, "ticks") != 0)
            add_count(row, table, result, count);
        if (count == cycles)
            add_uncertainty(row, result, count, "+-");
    }
    /* A `loaded` kernel declares its work for the sake of its co-runners. */
    bool shows_work = !json_get_bool(json_get(result, "with"), "loaded");
    if (shows_work)
        add_value(row, table, result, cycles, "per_work",
                  arena_printf(&row->arena, "cycles/%s", json_get_string(result, "work_unit")));
    if (shows_time)
        add_value(row, table, result, json_get(result, "time"), "value", "ns");
    if (shows_work)
        add_rate(row, table, result, "rate", "");
    add_rate(row, table, result, "with_rate", "co-runners' ");
    /* Columns are matched by heading, so this one differs from that of the cycles. */
    add_uncertainty(row, result, json_get(result, "with_rate"), " +-");
    JSON_EACH (output, json_get(result, "outputs"))
        add_count(row, table, result, output);
    JSON_EACH (metric, json_get(result, "metrics"))
        if (json_get(metric, "value"))
            add_cell(row, format_heading(row, metric),
                     table_format_metric(table, result, metric).text, COUNT_WIDTH, false);
    if (json_get(result, "label"))
        add_cell(row, "label", json_get_string(result, "label"), NAME_WIDTH, false);
}

void sweep_format_cells(struct table *table, const struct json *result, size_t key_count,
                        struct sweep_columns *row, struct text *title)
{
    struct json constants = {JSON_OBJECT, "", .first = json_first(json_get(result, "params"))};
    for (; constants.first && row->count < key_count; constants.first = constants.first->next)
        add_param(row, constants.first->key, constants.first);
    table_append_kernel(title, json_get_string(result, "kernel"), &constants);
    add_corunner(row, result, title);
    if (json_get(result, "variant"))
        add_cell(row, "variant", json_get_string(result, "variant"), NAME_WIDTH, true);
    if (table->shows_cpu)
        add_cpu(row, table, result);
    if (json_get_integer(result, "passes") > 0)
        add_values(row, table, result);
}
