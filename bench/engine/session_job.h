/*
 * Applies the buffer options of a job, and writes a "buffer" record for each that has an answer.
 * Buffers are created and written before the kernels run, and are read and freed afterwards.
 */
#pragma once

#include "bench/engine/cpu_pool.h"

/*
 * Frees the buffers of any other session, and then creates and writes those of the job of the open
 * `pool`. Appends records to `out`. If an option is invalid, fails and changes no buffer of the
 * job's session.
 */
bool session_begin_job(struct cpu_pool *pool, struct text *out, struct error *error);

/* Reads and frees the buffers that `job` names, after session_begin_job(). Appends to `out`. */
void session_end_job(const struct job *job, struct text *out);
