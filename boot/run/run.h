/* Runs a job in the image, and saves each record before it is displayed. */
#pragma once

#include "bench/job/job.h"
#include "boot/run/output.h"

enum job_outcome {
    JOB_MEASURED,
    JOB_FAILED,
    JOB_STOPPED, /* the job did not run, and the error says why */
};

/*
 * Runs `job`, or resumes it if the last boot was interrupted, with its output going to `mode`. The
 * CPUs stay open afterwards, so that a next job with the same machine options reuses them.
 */
enum job_outcome boot_run_job(const struct job *job, struct output_mode mode, struct error *error);

/* Closes the CPUs, which restores the state that the firmware had set. */
void boot_release_machine(void);
