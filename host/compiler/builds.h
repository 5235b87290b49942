/* Compiles the kernels of a job once for each --variant. */
#pragma once

#include "bench/job/job.h"

/* Appends to the requests of `job` the code of each kernel that the `count` `requests` give. */
typedef bool compile_requests_fn(struct job *job, const struct request *requests, size_t count,
                                 struct error *error);

/*
 * Calls `compile` for each of the `count` `requests` in each build of `job`. The builds of one
 * kernel become consecutive requests, in the order of the builds. A built-in kernel is added once.
 */
bool builds_compile_requests(struct job *job, const struct request *requests, size_t count,
                             compile_requests_fn *compile, struct error *error);
