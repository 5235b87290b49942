/* An ASCII plot or heat map of a sweep's cycles, drawn below the sweep's rows. */
#pragma once

#include "bench/render/table.h"

#define PLOT_MAX_CURVES 6
/* The ratio of the highest value to the lowest from which a scale is logarithmic. */
#define PLOT_MIN_LOG_SCALE_RATIO 16

/* The results of one kernel, held until the last one. A zeroed plot is empty. */
struct plot {
    struct arena arena;
    const char *kernel, *corunner, *work_unit;
    const char **params;
    size_t param_count;
    struct string_list *words; /* for each parameter; a word's coordinate is its index here */
    struct plot_point {
        int64_t *coordinates; /* each parameter's value, then the CPU, or -1 for a total */
        struct quantity y;
        size_t curve;
    } *points;
    size_t point_count, missing_count;
    struct plot_step {
        const char *name, *param;
        int64_t x;
    } *steps;
    size_t step_count;
};

/* Adds the point of `result`. If that starts another sweep, first flushes `plot` to `out`. */
void plot_add_result(struct plot *plot, struct table *table, const struct json *result,
                     struct text *out);

/* Marks the step of the record `figure` in `plot`, if it has one and is of the same kernel. */
void plot_mark_step(struct plot *plot, const struct json *figure);

/*
 * Draws `plot` to `out` as curves, or as heat maps if there are too many curves, and empties it.
 * It draws nothing for too few points or too many maps.
 */
void plot_flush(struct plot *plot, struct table *table, struct text *out);

/*
 * For plot.c: draws the points of `plot`, whose curves are assigned, to `out`. `axis` is the index
 * of the parameter on the x axis, and `median` the median of its values.
 */
void plot_draw(struct plot *plot, struct table *table, size_t axis, int64_t median,
               struct text *out);

/* The distinct values of one coordinate, in ascending order. */
struct plot_axis {
    size_t index; /* of the coordinate */
    int64_t *values;
    size_t count;
};

/* For plot.c: draws the points of `plot` that are assigned to `curve` as a heat map, to `out`. */
void plot_draw_heat_map(struct plot *plot, struct table *table, const struct plot_axis *x,
                        const struct plot_axis *y, size_t curve, struct text *out);

/* Appends `value` of the coordinate `index` of `plot` to `out`, as a size, a word or a CPU. */
void plot_append_coordinate(const struct plot *plot, size_t index, int64_t value, struct text *out);

/* Sorts the points of `plot` by ascending y. */
void plot_sort_points(struct plot *plot);

/* Maps the values from `low` to `high` to `size` cells. */
struct plot_scale {
    double low, high;
    bool is_log;
    size_t size;
};

/* Returns the cell of `scale` that is nearest to `value`. */
size_t plot_get_cell_index(const struct plot_scale *scale, double value);

/* The character that draws each curve. */
extern const char plot_symbols[PLOT_MAX_CURVES + 1];
