/* `barecount compare`, and its gate for the builds of --variant. */
#pragma once

#include "host/results/results_reader.h"

/* Runs the subcommand of `job`, and writes its records to `sink`. Returns an exit status. */
typedef int record_producer(struct job *job, struct sink *sink, struct error *error);

/* Compares the two runs that `job` names, and writes records to `sink`. Returns an exit status. */
int compare_run_command(struct job *job, struct sink *sink, struct error *error);

/*
 * Calls `produce` and returns its status. Then applies --fail-above to each build in its results,
 * appends the records of that comparison to `sink`, and sets `*gate_status` to its exit status.
 */
int compare_gate_builds(struct job *job, record_producer *produce, struct sink *sink,
                        int *gate_status, struct error *error);
