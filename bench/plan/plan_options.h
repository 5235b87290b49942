/* Expands the items of a plan for the options that are swept: --unroll and --align-offset. */
#pragma once

#include "bench/plan/plan.h"

/* Returns the number of combinations of the swept options of `job`, up to JOB_MAX_RESULTS + 1. */
size_t plan_options_count_combinations(const struct job *job);

/* Fails if `kernel` has a parameter with the name that records give to a swept option of `job`. */
bool plan_options_check_names(const struct job *job, const struct kernel *kernel,
                              struct error *error);

/* Appends a copy of `item` to `plan` for each combination. The last option varies fastest. */
void plan_options_add_items(struct plan *plan, struct plan_item item);

/* Returns the options of `job`, with the values that `item` has for those that are swept. */
struct measure_options plan_options_get_values(const struct job *job, const struct plan_item *item);
