/* `barecount serve`: answers the requests on standard input from a target that stays open. */
#pragma once

#include "bench/job/job.h"

/*
 * Serves requests until standard input ends. `defaults` is the job that the command's own
 * arguments gave. Returns an exit status, which does not depend on the requests.
 */
int serve_run_command(struct job *defaults, struct error *error);
