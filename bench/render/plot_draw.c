/*
 * Draws the points and axes of a plot. Each axis label is a measured value, so no scale needs an
 * inverse.
 */
#include "bench/render/plot.h"
#include "lib/libc.h"

#define ROWS 10
#define LABEL_WIDTH 13
#define COLUMNS (TABLE_WIDTH - LABEL_WIDTH - 3)
#define TICK_GAP 5

const char plot_symbols[] = "*ox#@%";

struct canvas {
    struct plot_scale x, y;
    char cells[ROWS][COLUMNS], axis[COLUMNS], ticks[COLUMNS];
    const struct plot_point *labels[ROWS];
};

/* Accurate to 0.01: the exponent plus a quadratic in the mantissa. An image has no libm. */
static double approximate_log2(double value)
{
    uint64_t bits;
    memcpy(&bits, &value, sizeof(bits));
    double fraction = (double)(bits & (BIT(52) - 1)) / 0x1p52;
    return (double)(bits >> 52) - 1023 + fraction * (1.3466 - 0.3466 * fraction);
}

/* Returns the position of `value` on `scale`, from 0 to 1. Halving avoids an overflow. */
static double normalize_value(const struct plot_scale *scale, double value)
{
    if (!(value > scale->low))
        return 0;
    double low = scale->is_log ? approximate_log2(scale->low) : scale->low / 2;
    double high = scale->is_log ? approximate_log2(scale->high) : scale->high / 2;
    double fraction = ((scale->is_log ? approximate_log2(value) : value / 2) - low) / (high - low);
    return fraction < 1 ? fraction : 1;
}

size_t plot_get_cell_index(const struct plot_scale *scale, double value)
{
    return (size_t)(normalize_value(scale, value) * (double)(scale->size - 1) + 0.5);
}

static void set_scales(const struct plot *plot, size_t param, int64_t median, struct canvas *canvas)
{
    struct plot_scale x = {(double)median, (double)median, false, COLUMNS};
    struct plot_scale y = {plot->points->y.value, plot->points->y.value, false, ROWS};
    for (size_t i = 0; i < plot->point_count; i++) {
        x.low = MIN(x.low, (double)plot->points[i].coordinates[param]);
        x.high = MAX(x.high, (double)plot->points[i].coordinates[param]);
        y.low = MIN(y.low, plot->points[i].y.value);
        y.high = MAX(y.high, plot->points[i].y.value);
    }
    x.is_log = x.low > 0 && normalize_value(&x, (double)median) < 0.3;
    y.is_log = y.low > 0 && y.high / y.low >= PLOT_MIN_LOG_SCALE_RATIO;
    /* A linear scale includes zero, or the noise of a flat curve would fill the plot. */
    if (!y.is_log) {
        y.low = MIN(y.low, 0);
        y.high = MAX(y.high, 0);
    }
    canvas->x = x;
    canvas->y = y;
}

/* Writes `value` below the x axis, unless it would be within `gap` columns of another label. */
static void add_tick(struct canvas *canvas, int64_t value, size_t gap)
{
    struct text label = {};
    text_add_size(&label, value);
    size_t column = plot_get_cell_index(&canvas->x, (double)value);
    size_t start = MIN(column - MIN(column, label.length / 2), COLUMNS - label.length);
    bool fits = true;
    for (size_t i = start - MIN(start, gap); i < MIN(start + label.length + gap, COLUMNS); i++)
        fits &= canvas->ticks[i] == ' ';
    if (fits) {
        memcpy(canvas->ticks + start, label.data, label.length);
        canvas->axis[column] = '+';
    }
    text_free(&label);
}

static void add_steps(const struct plot *plot, struct canvas *canvas)
{
    for (size_t i = 0; i < plot->step_count; i++) {
        int64_t x = plot->steps[i].x;
        if ((double)x < canvas->x.low || (double)x > canvas->x.high)
            continue;
        for (size_t row = 0; row < ROWS; row++)
            canvas->cells[row][plot_get_cell_index(&canvas->x, (double)x)] = ':';
        add_tick(canvas, x, 1);
    }
}

/* Labels the ends of the x axis, and then the values with the most trailing zero bits. */
static void add_ticks(const struct plot *plot, size_t param, struct canvas *canvas)
{
    int64_t tick_values[COLUMNS] = {};
    uint64_t tick_ranks[COLUMNS] = {};
    for (size_t i = 0; i < plot->point_count; i++) {
        int64_t value = plot->points[i].coordinates[param];
        size_t column = plot_get_cell_index(&canvas->x, (double)value);
        uint64_t lowest_bit = (uint64_t)value & -(uint64_t)value;
        bool is_end = (double)value == canvas->x.low || (double)value == canvas->x.high;
        uint64_t rank = is_end ? UINT64_MAX : MAX(lowest_bit, 1);
        if (rank > tick_ranks[column]) {
            tick_ranks[column] = rank;
            tick_values[column] = value;
        }
    }
    for (;;) {
        size_t best = 0;
        for (size_t column = 1; column < COLUMNS; column++)
            best = tick_ranks[column] > tick_ranks[best] ? column : best;
        if (tick_ranks[best] == 0)
            return;
        add_tick(canvas, tick_values[best], tick_ranks[best] == UINT64_MAX ? 1 : TICK_GAP);
        tick_ranks[best] = 0;
    }
}

static int compare_y_values(const void *a, const void *b)
{
    const struct plot_point *first = a, *second = b;
    return (first->y.value > second->y.value) - (first->y.value < second->y.value);
}

void plot_sort_points(struct plot *plot)
{
    qsort(plot->points, plot->point_count, sizeof(*plot->points), compare_y_values);
}

/* The label of a row is the median of its points, which on a plateau is the plateau's level. */
static void add_points(struct plot *plot, size_t param, struct canvas *canvas)
{
    plot_sort_points(plot);
    size_t first = 0;
    for (size_t i = 0; i < plot->point_count; i++) {
        const struct plot_point *point = &plot->points[i];
        size_t row = plot_get_cell_index(&canvas->y, point->y.value);
        first = canvas->labels[row] ? first : i;
        canvas->labels[row] = &plot->points[(first + i) / 2];
        char *cell =
            &canvas->cells[row][plot_get_cell_index(&canvas->x, (double)point->coordinates[param])];
        const char *symbol = point->y.is_noisy ? "?" : &plot_symbols[point->curve];
        if (*cell != '?')
            *cell = *symbol;
    }
}

static void write_row(struct text *out, const char *label, char edge, const char *cells)
{
    text_printf(out, "%*s %c", LABEL_WIDTH, strlen(label) > LABEL_WIDTH ? "" : label, edge);
    text_append(out, cells, COLUMNS);
    table_end_line(out);
}

void plot_draw(struct plot *plot, struct table *table, size_t axis, int64_t median,
               struct text *out)
{
    struct canvas canvas = {};
    memset(canvas.cells, ' ', sizeof(canvas.cells));
    memset(canvas.axis, '-', sizeof(canvas.axis));
    memset(canvas.ticks, ' ', sizeof(canvas.ticks));
    set_scales(plot, axis, median, &canvas);
    add_steps(plot, &canvas);
    add_ticks(plot, axis, &canvas);
    add_points(plot, axis, &canvas);

    double magnitude = MAX(canvas.y.high, -canvas.y.low);
    int precision = table_choose_precision(magnitude, magnitude < 1);
    for (size_t row = ROWS; row-- > 0;) {
        const struct plot_point *point = canvas.labels[row];
        struct cell label = {""};
        if (point)
            label = table_format_number(table, &point->y, precision);
        else if (row == 0 && canvas.y.low == 0)
            label = (struct cell){"0 "};
        write_row(out, label.text, '|', canvas.cells[row]);
    }
    write_row(out, canvas.y.is_log ? "log scale " : "", '+', canvas.axis);
    write_row(out, "", ' ', canvas.ticks);
}
