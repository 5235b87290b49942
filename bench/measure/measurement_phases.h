/* The phases of a measurement, in order: from its list of events to the kernel's outputs. */
#pragma once

#include "bench/measure/measurement.h"

/*
 * Lists and resolves the events of `m`: the default ones, and those of the job, the kernel and the
 * metrics.
 */
void measurement_list_events(struct measurement *m);

/* Selects the kernel's variant, maps its memory, starts the timeout and runs its bc_once stage. */
bool measurement_open(struct measurement *m);

/* Returns whether the options or the kernel of `m` request one execution for each sample. */
bool measurement_is_single(const struct measurement *m);

/* Sets `m->unroll`. Times one execution if the options leave the factor open. */
bool measurement_choose_unroll(struct measurement *m);

/* The same, for an execution that takes `seconds`; 0 if it is too fast to limit the factor. */
void measurement_set_unroll(struct measurement *m, double seconds);

/* Assigns the events of `m` to counters, samples each pass, and fills in `m->result`. */
bool measurement_run_passes(struct measurement *m);

/* After the passes, keeps the kernel running until the rest of `m->group` has its samples. */
bool measurement_run_background_load(struct measurement *m);

/* Resets the options of `m` that control sampling, which would leave gaps in a co-runner's load. */
void measurement_make_corunner(struct measurement *m);

/* Runs the kernel's check stage, if it has one, and stops `m` if that reports wrong output. */
bool measurement_verify_output(struct measurement *m);

/* Copies the values of the kernel's outputs from its memory to `m->result.outputs`. */
void measurement_read_outputs(struct measurement *m);
