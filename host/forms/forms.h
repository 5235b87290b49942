/* Generates the code that `barecount instructions` measures. */
#pragma once

#include "bench/job/job.h"

/*
 * Replaces the requests of `job`, which are patterns, by the tests of the matching instruction
 * forms (bench/kernel/form_format.h). If `runs_on_host`, forms that this CPU lacks get no code.
 * Fails if a pattern matches nothing, or an option does not apply.
 */
bool forms_compile_job(struct job *job, bool runs_on_host, struct error *error);
