/* Executes one step that is not a search: a task on each of its CPUs, and then their total. */
#pragma once

#include "bench/engine/cpu_pool.h"
#include "bench/record/record.h"

/* Where steps run, or why they fail without running. */
struct step_context {
    const struct schedule *schedule;
    struct cpu_pool *pool; /* if null, each result is a failure that the members below describe */
    const struct cpu_context *cpu; /* any CPU of the machine, or null if the machine is remote */
    enum status status;
    const char *message;
};

/* Runs or fails `step` as `context` says. Appends its results from `first_index` on to `out`. */
void step_execute(const struct step_context *context, const struct step *step, size_t first_index,
                  struct text *out);
