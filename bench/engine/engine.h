/* Measures a plan, one step at a time. Each function appends complete records to `out`. */
#pragma once

#include "bench/engine/cpu_pool.h"
#include "bench/record/record.h"

/*
 * Checks the clock and counters of each newly opened CPU of `pool`, and writes the "machine"
 * record.
 */
void engine_start(struct cpu_pool *pool, struct text *out);

/* Writes a "diagnostics" record for each CPU of `pool`. Call it after engine_start(). */
void engine_write_diagnostics(struct cpu_pool *pool, struct text *out);

/*
 * Runs the step that has result `index`, and writes its results from `index` on. Returns the index
 * after them. While a scan is in progress, it writes the scan's next records and returns `index`.
 */
size_t engine_run_step(struct cpu_pool *pool, size_t index, struct text *out);

/*
 * Like engine_run_step(), but writes results with `status` and `message` for a step that crashed
 * its process or its machine. `cpu` is any CPU of that machine, or null if the machine is remote.
 */
size_t engine_fail_step(const struct schedule *schedule, const struct cpu_context *cpu,
                        size_t index, enum status status, const char *message, struct text *out);
