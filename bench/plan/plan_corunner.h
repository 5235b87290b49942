/* Repeats the items of a plan for each value of the parameters that only its co-runner sweeps. */
#pragma once

#include "bench/plan/plan.h"

/* The items that the --with kernel would have if it were measured. */
struct corunner_items {
    const struct plan_item *items;
    size_t count;
    const struct sweep *sweeps; /* from job_get_corunner_sweeps() */
    uint64_t own_sweeps;        /* a bit for each of those that no measured kernel uses */
};

/*
 * Repeats each item of `plan` for every one of `corunner` that differs from the first only in its
 * own sweeps. Fails if one of those is a search, or if there are too many results.
 */
bool plan_sweep_corunner(struct plan *plan, const struct corunner_items *corunner,
                         struct error *error);
