/* The table and the chart of ratios between the builds of --variant, which follow the results. */
#pragma once

#include "bench/render/table.h"

/* A zeroed one is empty. */
struct ratio_table {
    struct text rows;
    struct text name;  /* of the kernel in the last row */
    struct text event; /* in the last heading */
    struct arena arena;
    struct ratio_bar {
        const char *kernel, *variant; /* printable */
        struct quantity ratio;
    } *bars;
    size_t bar_count;
};

/* Adds a row for `result` to `ratios` if it is of a variant, and its notes to `table`. */
void ratios_add_result(struct ratio_table *ratios, struct table *table, const struct json *result);

/* Appends the rows and the chart of `ratios` to `out`, and frees and empties `ratios`. */
void ratios_flush(struct ratio_table *ratios, struct text *out);
