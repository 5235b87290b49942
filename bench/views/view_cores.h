/* The pictures of several cores under load: bandwidth against cores, and latency against that. */
#pragma once

#include "bench/render/table.h"

/* The totals of one kernel on 1, 2, 3... CPUs, held until the last. A zeroed chart is empty. */
struct scaling_chart {
    struct arena arena;
    const char *name, *unit;
    struct quantity *throughputs; /* by the number of CPUs, minus 1 */
    size_t count;
    /* Earlier charts of the same kernel, which wait so as not to split the rows of its sweep. */
    struct text kernel, drawn;
};

/* Adds `result` to `chart` if it is a total. If it has another kernel, first flushes `chart`. */
void scaling_add_result(struct scaling_chart *chart, struct table *table, const struct json *result,
                        struct text *out);

/* Draws each series of `chart` that has two throughputs or more to `out`, and empties it. */
void scaling_flush(struct scaling_chart *chart, struct table *table, struct text *out);

/* The results of one kernel under several loads, held until the last. A zeroed chart is empty. */
struct load_chart {
    struct arena arena;
    const char *kernel;
    struct load_curve {
        const char *title, *unit;
        struct load_point {
            struct quantity rate, time; /* in nanoseconds, or an emulator's cycles */
        } *points;
        size_t point_count;
    } curves[8];
    size_t curve_count;
};

/* Adds the point of `result`, if it has one. If it has another kernel, first flushes `chart`. */
void load_add_result(struct load_chart *chart, struct table *table, const struct json *result,
                     struct text *out);

/* Draws each curve of `chart` that has enough points to `out`, and empties it. */
void load_flush(struct load_chart *chart, struct table *table, struct text *out);
