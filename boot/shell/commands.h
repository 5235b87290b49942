/* The commands of the interactive prompt. */
#pragma once

#include "bench/job/job.h"

/*
 * Executes the command `line`, and prints its output or error. Jobs inherit from `defaults` as in
 * shell_init_job(). Returns the requested exit action, or EXIT_ACTION_PROMPT to continue.
 */
enum exit_action shell_execute_line(const char *line, const struct job *defaults);

/*
 * Initializes `job` for the option `context`, with the trust level, the file and cancellation
 * callbacks and the --save setting of `defaults`.
 */
void shell_init_job(struct job *job, unsigned context, const struct job *defaults);

/* Returns false, and sets `error`, if `job` has an option that applies only at boot. */
bool shell_check_job(const struct job *job, struct error *error);
