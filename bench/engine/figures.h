/* Collects the results of a run, and writes each kernel's figures after its last result. */
#pragma once

#include "bench/engine/cpu_pool.h"
#include "bench/engine/figure_evaluate.h"

/* Set `pool`, and leave the rest zero. */
struct figures {
    const struct cpu_pool *pool;
    struct arena arena;
    struct figure_inputs *inputs; /* one for each CPU of the schedule */

    const struct kernel *kernel; /* the current one */
    struct arena kernel_arena;
    size_t result_count; /* of `kernel`, so far */
};

/* Adds `result`. If it is the last of its kernel, appends that kernel's figure records to `out`. */
void figures_add_result(struct figures *figures, const struct json *result, struct text *out);

/* Frees what `figures` owns. */
void figures_free(struct figures *figures);
