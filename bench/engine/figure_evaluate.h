/* Evaluates the formula of a bc_figure over the results of one CPU. */
#pragma once

#include "arch/arch.h"
#include "bench/kernel/figure_parse.h"

/*
 * The values of one result that formulas use. `y` is cycles per unit of work, `hz` the core clock.
 */
struct figure_reading {
    int64_t *params;
    struct quantity y, hz;
    struct quantity *outputs, *events; /* one for each of the kernel's outputs and confirmations */
};

struct named_quantity {
    const char *name;
    struct quantity quantity;
};

/* The results and figures of one CPU. */
struct figure_inputs {
    const struct cpu_info *cpu;
    struct named_quantity *figures; /* of the run so far */
    size_t figure_count;
    struct figure_reading *readings; /* of the current kernel */
    size_t reading_count;
    bool is_isolated; /* the SMT sibling is parked, and no operating system or hypervisor runs */
    bool lacks_large_pages; /* a buffer in `readings` did not get the 2 MiB pages it requested */
};

struct figure_value {
    struct quantity quantity;
    /*
     * The parameter and its value at the first step or knee that the formula found; else null and
     * 0.
     */
    const char *param;
    double step;
    const char *event; /* the first of the figure's confirmations that was counted, or null */
    bool is_confirmed;
};

/*
 * Returns the value of figure number `figure` of `kernel` for `inputs`, allocating from `arena`.
 * `axis` is the index of the curves' x parameter, or SIZE_MAX if no parameter has several values.
 */
struct figure_value figure_evaluate(struct arena *arena, const struct kernel *kernel, size_t figure,
                                    size_t axis, const struct figure_inputs *inputs);
