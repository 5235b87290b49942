/* Builds UEFI programs that contain a job, and implements `barecount image`. */
#pragma once

#include "bench/job/job.h"
#include "host/os/file.h"

/*
 * Creates `program`, the UEFI program for `arch` with the compiled `job` as its plan. The lines of
 * `extra_options` follow the job's options and override them. Fails if this build has no program
 * for `arch`, or the plan is too large.
 */
bool image_create_program(const struct job *job, const char *arch, const char *extra_options,
                          struct memory_file *program, struct error *error);

/* Compiles `job` and writes boot media to its output path. Returns an exit status. */
int image_run_command(struct job *job, struct error *error);
