/* --then prompt: executes typed lines and jobs from the serial port, until an exit command. */
#pragma once

#include "bench/job/job.h"

/* Acquires the serial port's input, and lets a key press cancel `boot_job`. */
void session_open(struct job *boot_job);

/*
 * Runs the prompt, with `boot_job` as the defaults of each job. Returns the requested exit action.
 */
enum exit_action session_run(const struct job *boot_job);
