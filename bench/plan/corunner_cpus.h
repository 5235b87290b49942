/* Chooses the CPUs that run the --with kernel. */
#pragma once

#include "bench/job/job.h"

/* The CPUs that measure in one step. */
struct measuring_cpus {
    const struct cpu_location *locations; /* of all CPUs */
    const size_t *indices;                /* into `locations` */
    size_t count;
};

/* Returns whether the CPU at `index` in `group->locations` is a co-runner of `group`. */
bool corunner_runs_on(const struct cpu_options *options, const struct measuring_cpus *group,
                      size_t index);

/* Fails if `options` asks for a co-runner on a CPU that measures together with others in `group`.
 */
bool corunner_check_group(const struct cpu_options *options, const struct measuring_cpus *group,
                          struct error *error);
