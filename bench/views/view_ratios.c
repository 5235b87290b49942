#include "bench/views/view_ratios.h"

#include "bench/render/plot.h"
#include "bench/views/views.h"
#include "lib/libc.h"

#define LABEL_WIDTH 30
#define ROW_FORMAT "%15s%11s%13s%8s"
#define RATIO_PRECISION 3
#define CHART_COLUMNS 47
/* The chart spans at least this distance from 1, so that a negligible change looks small. */
#define MIN_CHART_MARGIN 0.02

/* Returns the name of the count of `result` that ratios are taken of. */
static const char *get_event_name(const struct json *result)
{
    const char *name = json_get_string(json_get(result, "ratio"), "event");
    if (*name)
        return name;
    const struct json *counts = json_get(result, "counts");
    name = json_get_bool(result, "emulated") ? "instructions" : "cycles";
    bool has_only_ticks =
        !json_get(json_get(counts, name), "value") && json_get(json_get(counts, "ticks"), "value");
    return has_only_ticks ? "ticks" : name;
}

/* Appends the heading and the kernel's name, where they differ from those of the last row. */
static void add_titles(struct ratio_table *ratios, struct table *table, const struct json *result,
                       const char *event)
{
    struct text name = {};
    text_add_printable(&name, event);
    text_add(&name, " ");
    if (strcmp(text_string(&ratios->event), name.data) != 0) {
        text_truncate(&ratios->event, 0);
        text_add(&ratios->event, name.data);
        text_truncate(&ratios->name, 0);
        text_printf(&ratios->rows, "\n%-*s" ROW_FORMAT "\n", LABEL_WIDTH, "variant", name.data,
                    "ratio ", "uncertainty", "rounds");
    }
    text_truncate(&name, 0);
    table_append_kernel(&name, json_get_string(result, "kernel"), json_get(result, "params"));
    table_append_corunner(&name, result);
    if (table->shows_cpu && !json_get_bool(result, "total"))
        text_printf(&name, ", cpu %ld", json_get_integer(result, "cpu"));
    if (strcmp(text_string(&ratios->name), text_string(&name)) != 0)
        table_wrap(&ratios->rows, text_string(&name), 4);
    text_free(&ratios->name);
    ratios->name = name;
}

void ratios_add_result(struct ratio_table *ratios, struct table *table, const struct json *result)
{
    const char *variant = json_get_string(result, "variant"), *event = get_event_name(result);
    if (!*variant)
        return;
    add_titles(ratios, table, result, event);
    const struct json *ratio = json_get(result, "ratio");
    const struct json *count = json_get(json_get(result, "counts"), event);
    struct cell cost = {}, value = {"- "}, uncertainty = {}, rounds = {};
    if (json_get(count, "value") && status_read(result) <= STATUS_NOISY)
        cost = table_format_value(table, result, count, "value");
    else
        snprintf(cost.text, sizeof(cost.text), "%s ", status_get_name(status_read(result)));
    if (strcmp(variant, json_get_string(result, "first_variant")) == 0)
        value = (struct cell){"baseline "};
    if (json_get(ratio, "value")) {
        struct quantity quantity = quantity_read_count(result, ratio, event);
        value = table_format_number(table, &quantity, RATIO_PRECISION);
        snprintf(uncertainty.text, sizeof(uncertainty.text), "+-%.*f", RATIO_PRECISION,
                 quantity.uncertainty);
        ARENA_PUSH(
            &ratios->arena, ratios->bars, ratios->bar_count,
            (struct ratio_bar){arena_printf(&ratios->arena, "%s", text_string(&ratios->name)),
                               table_copy_printable(&ratios->arena, variant), quantity});
    }
    if (json_get(ratio, "rounds"))
        snprintf(rounds.text, sizeof(rounds.text), "%ld", json_get_integer(ratio, "rounds"));
    struct text label = {};
    text_add(&label, "  ");
    text_add_printable(&label, variant);
    table_start_line(&ratios->rows, label.data, LABEL_WIDTH);
    text_printf(&ratios->rows, ROW_FORMAT, cost.text, value.text, uncertainty.text, rounds.text);
    table_end_line(&ratios->rows);
    text_free(&label);
}

static struct plot_scale choose_scale(const struct ratio_table *ratios)
{
    struct plot_scale scale = {1 - MIN_CHART_MARGIN, 1 + MIN_CHART_MARGIN, .size = CHART_COLUMNS};
    for (size_t i = 0; i < ratios->bar_count; i++) {
        const struct quantity *ratio = &ratios->bars[i].ratio;
        scale.low = MIN(scale.low, MAX(ratio->value - ratio->uncertainty, 0));
        scale.high = MAX(scale.high, ratio->value + ratio->uncertainty);
    }
    scale.is_log = scale.low > 0 && scale.high / scale.low >= PLOT_MIN_LOG_SCALE_RATIO;
    return scale;
}

/* An interval that covers the baseline's column hides it, and one that excludes 1 never does. */
static void add_bar(const struct ratio_bar *bar, const struct plot_scale *scale, struct text *out)
{
    char cells[CHART_COLUMNS];
    const struct quantity *ratio = &bar->ratio;
    double low = ratio->value - ratio->uncertainty, high = ratio->value + ratio->uncertainty;
    size_t first = plot_get_cell_index(scale, low), last = plot_get_cell_index(scale, high);
    for (size_t i = 0; i < CHART_COLUMNS; i++)
        cells[i] = i >= first && i <= last ? '-' : ' ';
    cells[plot_get_cell_index(scale, ratio->value)] = ratio->is_noisy ? '?' : '*';
    if (low > 1 || high < 1)
        cells[plot_get_cell_index(scale, 1)] = '|';
    struct text label = {};
    text_printf(&label, "  %s", bar->variant);
    table_start_line(out, label.data, LABEL_WIDTH);
    text_append(out, cells, CHART_COLUMNS);
    table_end_line(out);
    text_free(&label);
}

/* Labels both ends of `scale`, and 1 unless that would touch them. */
static void add_axis(const struct plot_scale *scale, struct text *out)
{
    size_t baseline = plot_get_cell_index(scale, 1);
    text_repeat(out, ' ', LABEL_WIDTH);
    for (size_t i = 0; i < CHART_COLUMNS; i++)
        text_add(out, i == baseline ? "|" : i % (CHART_COLUMNS - 1) ? "-" : "+");
    char labels[CHART_COLUMNS + 1], high[16];
    size_t high_start =
        CHART_COLUMNS - MIN(sizeof(high) - 1, (size_t)snprintf(high, sizeof(high), "%.*f",
                                                               RATIO_PRECISION, scale->high));
    snprintf(labels, sizeof(labels), "%-*.*f%s", (int)high_start, RATIO_PRECISION, scale->low,
             high);
    if (baseline > strcspn(labels, " ") && baseline + 1 < high_start)
        labels[baseline] = '1';
    text_printf(out, "\n%*s%s\n", LABEL_WIDTH, scale->is_log ? "log scale  " : "", labels);
}

static void add_chart(const struct ratio_table *ratios, struct text *out)
{
    struct plot_scale scale = choose_scale(ratios);
    text_printf(out, "\nratios with their intervals%s: | is the baseline, and left is faster\n",
                ratios->bars->ratio.is_emulated ? ", emulated" : "");
    for (size_t i = 0; i < ratios->bar_count; i++) {
        if (i == 0 || strcmp(ratios->bars[i].kernel, ratios->bars[i - 1].kernel) != 0)
            table_wrap(out, ratios->bars[i].kernel, 4);
        add_bar(&ratios->bars[i], &scale, out);
    }
    add_axis(&scale, out);
}

void ratios_flush(struct ratio_table *ratios, struct text *out)
{
    text_add(out, text_string(&ratios->rows));
    if (ratios->bar_count > 0)
        add_chart(ratios, out);
    arena_free(&ratios->arena);
    text_free(&ratios->rows);
    text_free(&ratios->name);
    text_free(&ratios->event);
    *ratios = (struct ratio_table){};
}
