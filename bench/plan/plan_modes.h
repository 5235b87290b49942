/* The table of modes: how each one is planned, and what it needs from the programs around it. */
#pragma once

#include "bench/plan/plan.h"

struct mode_info {
    /* The built-in kernels of a job that names none, then null. If null, that is the portrait. */
    const char *const *default_kernels;
    /* Fills in the items of `plan`. If null, the items come from the job's kernels. */
    bool (*add_items)(struct plan *plan, struct error *error);
    /* Fails if the mode cannot run the finished `plan`. May be null. */
    bool (*check_plan)(const struct plan *plan, struct error *error);

    bool needs_debug_info;      /* its records attribute samples to source lines and call stacks */
    bool has_instruction_forms; /* its requests are generated instruction forms, not kernels */
    bool programs_raw_codes;    /* it programs undocumented events, which can reset a machine */
};

/* Returns the table entry of `mode`. */
const struct mode_info *mode_get_info(enum mode mode);
