/* Accumulates the branch stacks of `profile --branches`. */
#pragma once

#include "arch/precise_sample.h"
#include "bench/profile/count_table.h"
#include "bench/profile/histogram.h"

struct branch_profile {
    const struct unwinder *unwinder;
    bool has_markers; /* the kernel can pause its measurement */
    struct count_row total;
    uint64_t mispredicted_stack_count; /* stacks that held a mispredicted branch */
    struct count_table lines, edges;   /* an edge's key is the code offsets of both of its ends */
};

/*
 * Initializes an empty `branches` for the code of `unwinder`, which has pause markers if
 * `has_markers`. Allocates from `arena`.
 */
void branch_profile_init(struct branch_profile *branches, struct arena *arena,
                         const struct unwinder *unwinder, bool has_markers);

/*
 * Adds those branches of `sample` that the kernel took while it was measured. `is_measured` says
 * whether it was at the interrupt. Returns false if there are none. Allocates nothing.
 */
bool branch_profile_add_sample(struct branch_profile *branches, const struct precise_sample *sample,
                               bool is_measured);

/*
 * Appends the "branches" member of a profile record to `out`, with the code of `histogram`. No
 * sample may be added to `branches` afterwards.
 */
void branch_profile_write(struct branch_profile *branches, const struct histogram *histogram,
                          struct text *out);
