/* Draws a sweep of two parameters as a grid of characters, which darken as the cycles rise. */
#include "bench/render/plot.h"
#include "lib/libc.h"
#include "lib/unicode.h"

#define LABEL_WIDTH 13
#define MAX_CELLS 64
#define MAX_CELL_WIDTH 6
#define KEY_WIDTH 30
#define POINTS_PER_OUTLIER 25
#define TICK_GAP 3
/* The scale spans at least this ratio, or the noise of a flat map would look like a pattern. */
#define MIN_SCALE_RATIO 1.5

/* The shades of clean points, and then of noisy ones. */
static const char shades[] = ".:-=+*#%@"
                             ",;~coxXWM";
#define SHADE_COUNT (sizeof(shades) - 1)
#define LEVEL_COUNT (SHADE_COUNT / 2)

struct heat_map {
    const struct plot *plot;
    const struct plot_axis *x, *y;
    size_t column_count, row_count, cell_width;
    struct plot_scale scale;
    const struct plot_point **cells;                                 /* in row-major order */
    const struct plot_point *lows[SHADE_COUNT], *highs[SHADE_COUNT]; /* drawn with each shade */
};

/* Returns the cell of `point` along `axis`. Beyond MAX_CELLS values, neighbours share one. */
static size_t get_cell_index(const struct plot_axis *axis, const struct plot_point *point)
{
    size_t low = 0;
    for (size_t high = axis->count; high - low > 1;) {
        size_t middle = (low + high) / 2;
        *(axis->values[middle] <= point->coordinates[axis->index] ? &low : &high) = middle;
    }
    return low * MIN(axis->count, MAX_CELLS) / axis->count;
}

/* Appends the first value in cell `index` of `axis` to `out`. */
static void append_cell_label(const struct heat_map *map, const struct plot_axis *axis,
                              size_t index, struct text *out)
{
    size_t cell_count = MIN(axis->count, MAX_CELLS);
    plot_append_coordinate(map->plot, axis->index,
                           axis->values[(index * axis->count + cell_count - 1) / cell_count], out);
}

/* A cell keeps its highest point, and a noisy one only if it has no other. */
static void fill_cells(struct heat_map *map, size_t curve)
{
    for (size_t i = 0; i < map->plot->point_count; i++) {
        const struct plot_point *point = &map->plot->points[i];
        if (point->curve != curve)
            continue;
        const struct plot_point **cell =
            &map->cells[get_cell_index(map->y, point) * map->column_count +
                        get_cell_index(map->x, point)];
        if (!*cell || (*cell)->y.is_noisy > point->y.is_noisy ||
            ((*cell)->y.is_noisy == point->y.is_noisy && (*cell)->y.value < point->y.value))
            *cell = point;
    }
}

/* All maps of `plot` share one scale, which leaves out the noisy points at either extreme. */
static struct plot_scale choose_scale(struct plot *plot)
{
    plot_sort_points(plot);
    const struct plot_point *low = plot->points, *high = low + plot->point_count - 1;
    for (size_t i = 0; i < plot->point_count / POINTS_PER_OUTLIER; i++) {
        low += low->y.is_noisy;
        high -= high->y.is_noisy;
    }
    struct plot_scale scale = {low->y.value, high->y.value, .size = LEVEL_COUNT};
    scale.is_log = scale.low > 0 && scale.high / scale.low >= PLOT_MIN_LOG_SCALE_RATIO;
    scale.high = MAX(scale.high, MIN_SCALE_RATIO * scale.low);
    return scale;
}

/* Returns the character for `point`, which may be null, and extends the range of its shade. */
static char assign_shade(struct heat_map *map, const struct plot_point *point)
{
    if (!point)
        return ' ';
    size_t shade =
        plot_get_cell_index(&map->scale, point->y.value) + (point->y.is_noisy ? LEVEL_COUNT : 0);
    if (!map->lows[shade] || point->y.value < map->lows[shade]->y.value)
        map->lows[shade] = point;
    if (!map->highs[shade] || point->y.value > map->highs[shade]->y.value)
        map->highs[shade] = point;
    return shades[shade];
}

static void write_row(struct heat_map *map, size_t row, struct text *out)
{
    struct text label = {};
    append_cell_label(map, map->y, row, &label);
    size_t width = utf8_columns(text_string(&label));
    table_pad_field(out, LABEL_WIDTH, width);
    table_start_line(out, text_string(&label), width > LABEL_WIDTH ? LABEL_WIDTH : width);
    text_add(out, " |");
    for (size_t column = 0; column < map->column_count; column++)
        text_repeat(out, assign_shade(map, map->cells[row * map->column_count + column]),
                    map->cell_width);
    table_end_line(out);
    text_free(&label);
}

/* Each label starts below its cell. They are a power of two apart, as far as the longest needs. */
static void write_x_axis(const struct heat_map *map, struct text *out)
{
    struct text labels = {};
    size_t stride = 1;
    for (size_t column = 0; column < map->column_count; column++) {
        append_cell_label(map, map->x, column, &labels);
        while (stride * map->cell_width < labels.length + (map->cell_width > 1 ? 1 : TICK_GAP))
            stride *= 2;
        text_truncate(&labels, 0);
    }
    text_printf(out, "%*s +", LABEL_WIDTH, "");
    for (size_t column = 0; column < map->column_count; column++) {
        size_t start = column * map->cell_width, old_length = labels.length;
        bool has_tick = column % stride == 0;
        if (has_tick) {
            table_pad_field(&labels, start, labels.length);
            append_cell_label(map, map->x, column, &labels);
            has_tick = labels.length <= MAX_CELLS;
        }
        text_truncate(&labels, has_tick ? labels.length : old_length);
        text_add(out, has_tick ? "+" : "-");
        text_repeat(out, '-', map->cell_width - 1);
    }
    text_printf(out, "\n%*s  %s\n", LABEL_WIDTH, "", text_string(&labels));
    text_free(&labels);
}

/* Appends `shade` and the range of its points to `line`, unless it has none. */
static void append_shade(const struct heat_map *map, struct table *table, size_t shade,
                         struct text *line)
{
    if (!map->lows[shade])
        return;
    int precision = table_choose_precision(map->scale.high, map->scale.high < 1);
    struct cell low = table_format_number(table, &map->lows[shade]->y, precision);
    struct cell high = table_format_number(table, &map->highs[shade]->y, precision);
    bool is_range = strcmp(cell_trim(&low), cell_trim(&high)) != 0;
    table_pad_field(line, LABEL_WIDTH + 1 + (line->length ? KEY_WIDTH : 0), line->length);
    text_printf(line, " %c  %s%s%s", shades[shade], low.text, is_range ? " to " : "",
                is_range ? high.text : "");
}

static void write_key(const struct heat_map *map, struct table *table, struct text *out)
{
    for (size_t level = 0; level < LEVEL_COUNT; level++) {
        struct text line = {};
        append_shade(map, table, level, &line);
        append_shade(map, table, LEVEL_COUNT + level, &line);
        if (line.length > 0)
            table_wrap(out, line.data, 4);
        text_free(&line);
    }
}

void plot_draw_heat_map(struct plot *plot, struct table *table, const struct plot_axis *x,
                        const struct plot_axis *y, size_t curve, struct text *out)
{
    struct heat_map map = {.plot = plot, .x = x, .y = y, .scale = choose_scale(plot)};
    map.column_count = MIN(x->count, MAX_CELLS);
    map.row_count = MIN(y->count, MAX_CELLS);
    map.cell_width = MIN(MAX_CELLS / map.column_count, MAX_CELL_WIDTH);
    map.cells = arena_alloc(&plot->arena,
                            map.row_count * map.column_count * sizeof(const struct plot_point *));
    fill_cells(&map, curve);
    for (size_t row = 0; row < map.row_count; row++)
        write_row(&map, row, out);
    write_x_axis(&map, out);
    write_key(&map, table, out);
    if (x->count > MAX_CELLS || y->count > MAX_CELLS)
        text_add(out, "  a cell shows the highest of several values\n");
}
