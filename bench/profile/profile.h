/* `profile`: runs a kernel repeatedly, and samples its call stack at each counter overflow. */
#pragma once

#include "bench/profile/sampling.h"

/*
 * Profiles the measured kernel of `m`, and appends the records that follow its result to `out`.
 * Returns false if a run of the kernel failed, which invalidates the counts.
 */
bool profile_run(struct measurement *m, struct text *out);
