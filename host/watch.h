/* --watch: runs a job again whenever one of its files is saved. */
#pragma once

#include "bench/job/job.h"

/*
 * Calls `run` on `job` in a child process, now and after every save of one of its kernel or --link
 * files. Returns an exit status only if the files cannot be watched or a signal ends a child.
 */
int watch_job(struct job *job, int (*run)(struct job *, struct error *), struct error *error);
