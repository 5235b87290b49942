/* The value of --variant: the name of a build, and the compile options that it adds. */
#pragma once

#include "bench/job/job.h"

/*
 * Parses `text`, which is NAME=OPTIONS, and appends the build to `job`. In OPTIONS, a bare compiler
 * flag stands for --cflags FLAG, and a bare path for --link PATH.
 */
bool build_options_add(struct job *job, const char *text, struct error *error);
