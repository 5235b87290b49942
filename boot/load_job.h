/*
 * Loads the job from three layers: the image's embedded plan, barecount.cfg and the load options.
 */
#pragma once

#include "bench/job/job.h"

/*
 * Initializes `job` from all layers. On failure, returns false with the first error; `job` still
 * has every valid --then and --serial. Sets `ignored_load_options` if those were a Linux command
 * line.
 */
bool load_job(struct job *job, bool *ignored_load_options, struct error *error);
