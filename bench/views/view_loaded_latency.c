/* Plots the time of a kernel against the throughput of its co-runners, as their load is swept. */
#include "bench/render/plot.h"
#include "bench/views/view_cores.h"
#include "lib/libc.h"

#define MIN_POINT_COUNT 3
/* The x axis has integer labels, which get a prefix to stay below this. */
#define MAX_LABEL 1e5

/* Returns the last parameter that the kernel of `result` declares. Swept options follow it. */
static const struct json *find_last_param(const struct json *result)
{
    const struct json *last = nullptr;
    JSON_EACH (param, json_get(result, "params"))
        if (strcmp(param->key, "unroll") != 0 && strcmp(param->key, "align_offset") != 0)
            last = param;
    return last;
}

/* Names everything about `result` but its load, which a `loaded` kernel's last parameter sets. */
static void write_title(const struct json *result, struct text *title)
{
    const struct json *with = json_get(result, "with");
    bool is_loaded = json_get_bool(with, "loaded");
    const struct json *load = is_loaded ? find_last_param(result) : nullptr;
    table_append_kernel(title, json_get_string(result, "kernel"), nullptr);
    JSON_EACH (param, json_get(result, "params")) {
        struct json only = *param;
        only.next = nullptr;
        if (param != load)
            table_append_kernel(title, "", &(struct json){JSON_OBJECT, "", .first = &only});
    }
    if (json_get(result, "variant"))
        text_printf(title, " [%s]", json_get_string(result, "variant"));
    text_printf(title, " on %ld, with %s%s", json_get_integer(result, "cpu"),
                is_loaded ? "" : json_get_string(with, "kernel"), is_loaded ? "" : " on ");
    table_append_cpus(title, json_first(json_get(with, "cpus")), nullptr);
}

static struct load_curve *find_curve(struct load_chart *chart, const char *title)
{
    for (size_t i = 0; i < chart->curve_count; i++)
        if (strcmp(chart->curves[i].title, title) == 0)
            return &chart->curves[i];
    return nullptr;
}

static struct load_curve *add_curve(struct load_chart *chart, const struct json *result,
                                    const char *title)
{
    struct load_curve *curve = &chart->curves[chart->curve_count++];
    const char *unit = json_get_string(json_get(result, "with_rate"), "unit");
    chart->kernel = arena_printf(&chart->arena, "%s", json_get_string(result, "kernel"));
    curve->title = arena_printf(&chart->arena, "%s", title);
    curve->unit = arena_printf(&chart->arena, "%s", unit);
    return curve;
}

void load_add_result(struct load_chart *chart, struct table *table, const struct json *result,
                     struct text *out)
{
    if (chart->kernel && strcmp(chart->kernel, json_get_string(result, "kernel")) != 0)
        load_flush(chart, table, out);
    const struct json *time = json_get_bool(result, "emulated")
                                  ? json_get(json_get(result, "counts"), "cycles")
                                  : json_get(result, "time");
    struct load_point point = {quantity_read(result, json_get(result, "with_rate")),
                               quantity_read(result, time)};
    if (point.rate.reason || point.time.reason || !(point.rate.value >= 0) ||
        point.rate.value > 0x1p64)
        return;
    struct text title = {};
    write_title(result, &title);
    struct load_curve *curve = find_curve(chart, title.data);
    if (!curve && chart->curve_count == ARRAY_SIZE(chart->curves))
        load_flush(chart, table, out);
    curve = curve ?: add_curve(chart, result, title.data);
    ARENA_PUSH(&chart->arena, curve->points, curve->point_count, point);
    text_free(&title);
}

/* Appends the unit of the x axis of `curve` to `unit`, and returns the factor for its rates. */
static double choose_unit(const struct load_curve *curve, struct text *unit)
{
    static const char *const prefixes[] = {"", "k", "M", "G", "T", "P", "E"};
    bool is_bytes = strcmp(curve->unit, "GB/s") == 0;
    double max_rate = 0, factor = is_bytes ? 1e9 : 1;
    for (size_t i = 0; i < curve->point_count; i++)
        max_rate = MAX(max_rate, curve->points[i].rate.value);
    size_t index = 0;
    for (; max_rate * factor >= MAX_LABEL && index + 1 < ARRAY_SIZE(prefixes); index++)
        factor /= 1000;
    text_printf(unit, "%s%s%s", prefixes[index], index && !is_bytes ? " " : "",
                is_bytes ? "B/s" : curve->unit);
    return factor;
}

static void draw_curve(const struct load_curve *curve, struct table *table, struct text *out)
{
    struct plot plot = {.param_count = 1};
    struct text unit = {};
    double factor = choose_unit(curve, &unit);
    int64_t max_x = 0;
    bool has_noisy = false;
    for (size_t i = 0; i < curve->point_count; i++) {
        struct plot_point point = {.coordinates = arena_alloc(&plot.arena, 2 * sizeof(int64_t)),
                                   .y = curve->points[i].time};
        point.coordinates[0] = (int64_t)(curve->points[i].rate.value * factor + 0.5);
        point.y.is_noisy |= curve->points[i].rate.is_noisy;
        has_noisy |= point.y.is_noisy;
        max_x = MAX(max_x, point.coordinates[0]);
        ARENA_PUSH(&plot.arena, plot.points, plot.point_count, point);
    }
    text_add(out, "\n");
    table_printf(out, 4, "%s: %s against the co-runners' %s", curve->title,
                 curve->points->time.is_emulated ? "cycles" : "ns", unit.data);
    /* With the maximum in place of the median, the x axis is linear, and shows the knee. */
    plot_draw(&plot, table, 0, max_x, out);
    text_add(out, has_noisy ? "  ? noisy\n" : "");
    text_truncate(&table->heading, 0);
    text_free(&unit);
    arena_free(&plot.arena);
}

void load_flush(struct load_chart *chart, struct table *table, struct text *out)
{
    for (size_t i = 0; i < chart->curve_count; i++)
        if (chart->curves[i].point_count >= MIN_POINT_COUNT)
            draw_curve(&chart->curves[i], table, out);
    arena_free(&chart->arena);
    *chart = (struct load_chart){};
}
