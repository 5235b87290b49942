/* The sweeps that -p gives the --with kernel alone, as with.NAME=VALUES. */
#pragma once

#include "bench/job/job.h"

/* Returns whether `job` has a sweep with.`name`, which hides one of `name` from the co-runner. */
bool job_has_corunner_sweep(const struct job *job, const char *name);

/*
 * Returns a copy of the sweeps of `job`, allocated in `arena`, as the co-runner sees them:
 * with.NAME is called NAME, and a sweep that it hides has a name that no parameter can have.
 */
struct sweep *job_get_corunner_sweeps(const struct job *job, struct arena *arena);
