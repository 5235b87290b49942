/* Reads records from results files, serial logs, disk images and directories. */
#pragma once

#include "bench/job/job.h"
#include "bench/record/record.h"
#include "host/os/exit_status.h"

/*
 * Writes the records in the `count` paths of `requests` to `sink`. Returns EXIT_FAILED if some were
 * missing or damaged, and EXIT_USAGE, with `error` set, if a path is unreadable or has no record.
 */
int results_read_paths(const struct request *requests, size_t count, struct sink *sink,
                       struct error *error);

/* Runs `barecount report`: calls results_read_paths() with the requests of `job`. */
int report_run_command(struct job *job, struct sink *sink, struct error *error);
