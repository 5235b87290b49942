/* Draws the throughput of a `bc_team growing` kernel as a bar for each number of CPUs. */
#include "bench/views/view_cores.h"
#include "lib/libc.h"

#define MAX_ROWS 16
#define BAR_WIDTH 44

static bool is_next_total(const struct scaling_chart *chart, const struct json *result,
                          const char *name)
{
    return json_count(json_get(result, "cpus")) == chart->count + 1 &&
           (chart->count == 0 || strcmp(chart->name, name) == 0);
}

static void add_total(struct scaling_chart *chart, const struct json *result, const char *name)
{
    const struct json *output = json_get(json_get(result, "outputs"), "throughput");
    struct quantity throughput = quantity_read(result, output);
    const char *unit = json_get_string(output, "unit");
    if (chart->count == 0)
        chart->name = arena_printf(&chart->arena, "%s", name);
    if (throughput.reason)
        throughput.reason = ""; /* The original belongs to `result`. */
    else if (!chart->unit)
        chart->unit = arena_printf(&chart->arena, "%s", strcmp(unit, "byte/ns") ? unit : "GB/s");
    ARENA_PUSH(&chart->arena, chart->throughputs, chart->count, throughput);
}

static void add_row(const struct scaling_chart *chart, size_t index, double peak,
                    struct table *table, struct text *out)
{
    const struct quantity *throughput = &chart->throughputs[index];
    struct cell cell = {"- "};
    if (!throughput->reason)
        cell = table_format_number(table, throughput, table_choose_precision(peak, peak < 1));
    text_printf(out, "%6zu %12s |", index + 1, cell.text);
    double fraction = throughput->value / peak;
    if (fraction > 0 && fraction <= 1)
        text_repeat(out, '#', (size_t)(fraction * BAR_WIDTH + 0.5));
    table_end_line(out);
}

/* A long series shows every few counts, and always the first, the last and the peak. */
static void draw_chart(const struct scaling_chart *chart, size_t peak_index, struct table *table,
                       struct text *out)
{
    size_t step = (chart->count + MAX_ROWS - 1) / MAX_ROWS;
    text_add(out, "\n");
    table_printf(out, 4, "%s: %s against the number of CPUs", chart->name, chart->unit);
    for (size_t i = 0; i < chart->count; i++)
        if (i == 0 || i == peak_index || i + 1 == chart->count || (i + 1) % step == 0)
            add_row(chart, i, chart->throughputs[peak_index].value, table, out);
}

static void finish_series(struct scaling_chart *chart, struct table *table)
{
    size_t value_count = 0, peak_index = 0;
    for (size_t i = 0; i < chart->count; i++) {
        value_count += !chart->throughputs[i].reason;
        if (chart->throughputs[i].value > chart->throughputs[peak_index].value)
            peak_index = i;
    }
    if (value_count >= 2)
        draw_chart(chart, peak_index, table, &chart->drawn);
    arena_free(&chart->arena);
    *chart = (struct scaling_chart){.kernel = chart->kernel, .drawn = chart->drawn};
}

void scaling_flush(struct scaling_chart *chart, struct table *table, struct text *out)
{
    finish_series(chart, table);
    if (chart->drawn.length > 0) {
        text_add(out, chart->drawn.data);
        text_truncate(&table->heading, 0);
    }
    text_free(&chart->drawn);
    text_free(&chart->kernel);
}

void scaling_add_result(struct scaling_chart *chart, struct table *table, const struct json *result,
                        struct text *out)
{
    const char *kernel = json_get_string(result, "kernel");
    if (chart->kernel.length > 0 && strcmp(chart->kernel.data, kernel) != 0)
        scaling_flush(chart, table, out);
    if (!json_get_bool(result, "total"))
        return;
    if (chart->kernel.length == 0)
        text_add(&chart->kernel, kernel);
    struct text name = {};
    table_append_name(&name, result);
    if (!is_next_total(chart, result, text_string(&name)))
        finish_series(chart, table);
    if (is_next_total(chart, result, text_string(&name)))
        add_total(chart, result, text_string(&name));
    text_free(&name);
}
