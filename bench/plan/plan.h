/* Expands a job into a plan: one item for each kernel and combination of parameter values. */
#pragma once

#include "bench/job/job.h"
#include "bench/kernel/kernel.h"
#include "bench/plan/sampling_config.h"

struct plan_item {
    const struct kernel *kernel;
    const struct binding *params; /* one for each parameter of `kernel` */
    /*
     * If set, the item covers all points of the search, and `params` has the searched parameter's
     * highest value.
     */
    const struct sweep *search;
    size_t search_param_index;
    /* The value of each swept option, by enum swept_option. Any other has a null name. */
    struct binding options[SWEPT_OPTION_COUNT];
    /*
     * With --variant. The builds of one kernel and parameter set are consecutive items. The first
     * has their `build_count` and all their results; in other items, `build_count` is 0.
     */
    const char *build_name, *baseline_name;
    size_t build_count;
    const struct plan_item *corunner; /* if -p sweeps the --with kernel alone: its item */
    const struct sampling_config *sampling;
    bool in_portrait;               /* the job requested it as part of the portrait */
    bool is_summarized;             /* the table shows it only in the summary */
    bool skip_when_emulated;        /* schedule_limit_for_emulation() omits it */
    const char *form, *form_common; /* for `instructions`: see bench/kernel/form_format.h */
    const struct cache_experiment *cache_experiment; /* that replaces the kernel, or null */
};

/* Returns the results of `item` on one CPU: the points of its search, its builds, or else 1. */
size_t plan_item_count_values(const struct plan_item *item);

struct plan {
    struct arena arena;
    const struct job *job;
    struct plan_item *items;
    size_t item_count;
    size_t value_count;               /* the sum of plan_item_count_values() */
    const struct plan_item *corunner; /* the first item of the --with kernel, or null */
    bool has_cpu_groups;              /* a kernel declares bc_team */
    bool has_figures;
    uint64_t hash; /* equal for equal jobs */
};

/*
 * Builds `plan` from `job`, which must outlive it. A job that names no kernel gets its mode's
 * default kernels. Returns false with `error` set on failure. Call plan_free() in either case.
 */
bool plan_build(struct plan *plan, const struct job *job, struct error *error);

/* Frees the items and kernels of `plan`. */
void plan_free(struct plan *plan);

/*
 * Returns an item, allocated in `arena`, for the --with kernel that runs beside `item`. A parameter
 * that both kernels have takes its value from `item` if -p sets it for both.
 */
const struct plan_item *plan_create_corunner(const struct plan *plan, const struct plan_item *item,
                                             struct arena *arena);
