/* The results of a kernel on pairs of CPUs, as a matrix in the table. */
#pragma once

#include "bench/render/table.h"

/* The cells so far, held until the last one. A zeroed matrix is empty. */
struct cpu_matrix {
    struct arena arena;
    const char *title;
    struct matrix_cell {
        int64_t row, column; /* CPU numbers */
        const char *text;
    } *cells;
    int64_t *cpus; /* of the columns */
    size_t cell_count, cpu_count;
};

/* Adds the cell of `result`. If that starts another matrix, first flushes `matrix` to `out`. */
void matrix_add_result(struct cpu_matrix *matrix, struct table *table, const struct json *result,
                       struct text *out);

/* Appends `matrix` to `out`, and empties it. */
void matrix_flush(struct cpu_matrix *matrix, struct text *out);
