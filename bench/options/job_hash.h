/* Hashes of a job's option values. */
#pragma once

#include "bench/job/job.h"

/* Returns the seed of the plan's hash: it covers `job`'s mode and each option that affects results.
 */
uint64_t job_hash_settings(const struct job *job);

/* Returns a hash of every option that is stored in `job->machine`. */
uint64_t job_hash_machine_options(const struct job *job);
