/* Collects the points of a sweep, chooses its axis and curves, and writes its title and legend. */
#include "bench/render/plot.h"
#include "lib/libc.h"

#define MIN_AXIS_VALUES 5
#define CPU_TOTAL (-1)

static bool is_same_sweep(const struct plot *plot, const struct json *result, const char *corunner)
{
    const struct json *params = json_get(result, "params");
    if (strcmp(plot->kernel, json_get_string(result, "kernel")) != 0 ||
        strcmp(plot->corunner, corunner) != 0 || json_count(params) != plot->param_count)
        return false;
    size_t i = 0;
    JSON_EACH (param, params)
        if (strcmp(plot->params[i++], param->key) != 0)
            return false;
    return true;
}

static const char *copy_string(struct plot *plot, const char *string)
{
    return arena_copy(&plot->arena, string, strlen(string));
}

/* Returns the coordinate for the value of `param`, which is parameter `index` of `plot`. */
static int64_t get_coordinate(struct plot *plot, size_t index, const struct json *param)
{
    if (param->type != JSON_STRING)
        return __builtin_fabs(param->number) < 0x1p63 ? (int64_t)param->number : 0;
    struct string_list *words = &plot->words[index];
    size_t word = 0;
    while (word < words->count && strcmp(words->items[word], param->string) != 0)
        word++;
    if (word == words->count)
        ARENA_PUSH(&plot->arena, words->items, words->count, copy_string(plot, param->string));
    return (int64_t)word;
}

void plot_append_coordinate(const struct plot *plot, size_t index, int64_t value, struct text *out)
{
    if (index == plot->param_count)
        text_printf(out, value == CPU_TOTAL ? "total" : "cpu %ld", value);
    else if ((uint64_t)value < plot->words[index].count)
        text_add_printable(out, plot->words[index].items[value]);
    else
        text_add_size(out, value);
}

static void add_point(struct plot *plot, const struct json *result)
{
    const struct json *cycles = json_get(json_get(result, "counts"), "cycles");
    if (plot->point_count == 0)
        plot->work_unit = copy_string(plot, json_get_string(result, "work_unit"));
    const struct json *y = json_get(cycles, *plot->work_unit ? "per_work" : "value");
    if (!y || y->type != JSON_NUMBER) {
        plot->missing_count++;
        return;
    }
    struct plot_point point = {arena_alloc(&plot->arena, (plot->param_count + 1) * sizeof(int64_t)),
                               quantity_read(result, cycles), 0};
    point.y.value = y->number;
    size_t i = 0;
    JSON_EACH (item, json_get(result, "params")) {
        point.coordinates[i] = get_coordinate(plot, i, item);
        i++;
    }
    point.coordinates[i] =
        json_get_bool(result, "total") ? CPU_TOTAL : json_get_integer(result, "cpu");
    ARENA_PUSH(&plot->arena, plot->points, plot->point_count, point);
}

void plot_add_result(struct plot *plot, struct table *table, const struct json *result,
                     struct text *out)
{
    const struct json *with = json_get(result, "with"), *params = json_get(result, "params");
    struct text corunner = {};
    if (with)
        table_append_name(&corunner, with);
    if (plot->kernel && !is_same_sweep(plot, result, text_string(&corunner)))
        plot_flush(plot, table, out);
    if (!plot->kernel && json_first(params) && !json_get_bool(with, "pair") &&
        !json_get_bool(with, "loaded")) {
        plot->kernel = copy_string(plot, json_get_string(result, "kernel"));
        plot->corunner = copy_string(plot, text_string(&corunner));
        JSON_EACH (item, params)
            ARENA_PUSH(&plot->arena, plot->params, plot->param_count, copy_string(plot, item->key));
        plot->words = arena_alloc(&plot->arena, plot->param_count * sizeof(*plot->words));
    }
    if (plot->kernel)
        add_point(plot, result);
    text_free(&corunner);
}

void plot_mark_step(struct plot *plot, const struct json *figure)
{
    if (!plot->kernel || strcmp(plot->kernel, json_get_string(figure, "kernel")) != 0 ||
        !json_get(figure, "step"))
        return;
    struct plot_step step = {copy_string(plot, json_get_string(figure, "name")),
                             copy_string(plot, json_get_string(figure, "param")),
                             json_get_integer(figure, "step")};
    ARENA_PUSH(&plot->arena, plot->steps, plot->step_count, step);
}

static int compare_values(const void *a, const void *b)
{
    return (*(const int64_t *)a > *(const int64_t *)b) -
           (*(const int64_t *)a < *(const int64_t *)b);
}

static struct plot_axis list_values(struct plot *plot, size_t index)
{
    struct plot_axis axis = {index, arena_alloc(&plot->arena, plot->point_count * sizeof(int64_t)),
                             0};
    for (size_t i = 0; i < plot->point_count; i++)
        axis.values[i] = plot->points[i].coordinates[index];
    qsort(axis.values, plot->point_count, sizeof(*axis.values), compare_values);
    for (size_t i = 0; i < plot->point_count; i++)
        if (axis.count == 0 || axis.values[i] != axis.values[axis.count - 1])
            axis.values[axis.count++] = axis.values[i];
    return axis;
}

/*
 * Returns the coordinate with the most distinct values: among the numeric parameters if `x` is
 * null, and otherwise among all coordinates but `x`.
 */
static struct plot_axis choose_axis(struct plot *plot, const struct plot_axis *x)
{
    struct plot_axis best = {};
    for (size_t index = 0; index <= plot->param_count; index++) {
        if (x ? index == x->index : index == plot->param_count || plot->words[index].count > 0)
            continue;
        struct plot_axis axis = list_values(plot, index);
        best = axis.count > best.count ? axis : best;
    }
    return best;
}

/* A curve or heat map is identified by the coordinates of its first point that are on no axis. */
struct curves {
    size_t x_index, y_index; /* equal for curves */
    const int64_t *coordinates[PLOT_MAX_CURVES];
    size_t count;
};

static bool differs_at(const struct curves *curves, size_t index, const int64_t *a,
                       const int64_t *b)
{
    return index != curves->x_index && index != curves->y_index && a[index] != b[index];
}

static bool is_on_curve(const struct plot *plot, const struct curves *curves,
                        const struct plot_point *point)
{
    for (size_t i = 0; i <= plot->param_count; i++)
        if (differs_at(curves, i, curves->coordinates[point->curve], point->coordinates))
            return false;
    return true;
}

/* Assigns each point of `plot` to a curve. Returns false if that needs over PLOT_MAX_CURVES. */
static bool find_curves(struct plot *plot, struct curves *curves)
{
    curves->count = 0;
    for (struct plot_point *point = plot->points; point < plot->points + plot->point_count;
         point++) {
        for (point->curve = 0; point->curve < curves->count && !is_on_curve(plot, curves, point);)
            point->curve++;
        if (point->curve == PLOT_MAX_CURVES)
            return false;
        if (point->curve == curves->count)
            curves->coordinates[curves->count++] = point->coordinates;
    }
    return true;
}

/* Appends the coordinates that distinguish `curve` from the others to `line`. */
static void add_curve_label(const struct plot *plot, const struct curves *curves, size_t curve,
                            struct text *line)
{
    for (size_t i = 0; i <= plot->param_count; i++) {
        bool varies = false;
        for (size_t other = 0; other < curves->count; other++)
            varies |= differs_at(curves, i, curves->coordinates[other], curves->coordinates[curve]);
        if (!varies)
            continue;
        text_add(line, " ");
        if (i < plot->param_count)
            text_printf(line, "%s=", plot->params[i]);
        plot_append_coordinate(plot, i, curves->coordinates[curve][i], line);
    }
}

static void add_legend(const struct plot *plot, const struct curves *curves, struct text *out)
{
    struct text line = {};
    for (size_t curve = 0; curves->count > 1 && curve < curves->count; curve++) {
        text_printf(&line, "  %c", plot_symbols[curve]);
        add_curve_label(plot, curves, curve, &line);
    }
    bool has_noisy = false;
    for (size_t i = 0; i < plot->point_count; i++)
        has_noisy |= plot->points[i].y.is_noisy;
    text_add(&line, has_noisy ? "  ? noisy" : "");
    if (plot->missing_count > 0)
        text_printf(&line, "  %s%zu with no value",
                    curves->count ? "- " : "blank: ", plot->missing_count);
    for (size_t i = 0; curves->count > 0 && i < plot->step_count; i++) {
        text_printf(&line, "  : %s at ", plot->steps[i].name);
        text_add_size(&line, plot->steps[i].x);
    }
    if (line.length > 0)
        table_printf(out, 2, "%s", line.data);
    text_free(&line);
}

static void filter_steps(struct plot *plot, const char *param)
{
    size_t kept_count = 0;
    for (size_t i = 0; i < plot->step_count; i++)
        if (strcmp(plot->steps[i].param, param) == 0)
            plot->steps[kept_count++] = plot->steps[i];
    plot->step_count = kept_count;
}

static void add_title(const struct plot *plot, const char *label, const char *axes,
                      struct text *out)
{
    text_add(out, "\n");
    table_printf(out, 4, "%s%s%s%s: cycles%s%s against %s", plot->kernel, label,
                 *plot->corunner ? ", with " : "", plot->corunner, *plot->work_unit ? " per " : "",
                 plot->work_unit, axes);
}

/* Returns false, and draws nothing, if there are too many curves. */
static bool draw_curves(struct plot *plot, struct table *table, const struct plot_axis *x,
                        struct text *out)
{
    struct curves curves = {.x_index = x->index, .y_index = x->index};
    if (!find_curves(plot, &curves))
        return false;
    filter_steps(plot, plot->params[x->index]);
    add_title(plot, "", plot->params[x->index], out);
    plot_draw(plot, table, x->index, x->values[x->count / 2], out);
    add_legend(plot, &curves, out);
    return true;
}

static void draw_heat_maps(struct plot *plot, struct table *table, const struct plot_axis *x,
                           struct text *out)
{
    struct plot_axis y = choose_axis(plot, x);
    struct curves maps = {.x_index = x->index, .y_index = y.index};
    if (!find_curves(plot, &maps))
        return;
    const char *axes =
        arena_printf(&plot->arena, "%s (across) and %s (down)", plot->params[x->index],
                     y.index < plot->param_count ? plot->params[y.index] : "cpu");
    for (size_t map = 0; map < maps.count; map++) {
        struct text label = {};
        add_curve_label(plot, &maps, map, &label);
        add_title(plot, text_string(&label), axes, out);
        plot_draw_heat_map(plot, table, x, &y, map, out);
        text_free(&label);
    }
    add_legend(plot, &(struct curves){}, out);
}

void plot_flush(struct plot *plot, struct table *table, struct text *out)
{
    struct plot_axis x = plot->point_count > 0 ? choose_axis(plot, nullptr) : (struct plot_axis){};
    if (x.count >= MIN_AXIS_VALUES) {
        if (!draw_curves(plot, table, &x, out))
            draw_heat_maps(plot, table, &x, out);
        text_truncate(&table->heading, 0);
    }
    arena_free(&plot->arena);
    *plot = (struct plot){};
}
