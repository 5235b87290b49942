/*
 * The parts of a measurement that only a hosted kernel has: its body's system calls and heap
 * growth, and the text and errors of its program. Each function does nothing for another kernel.
 */
#pragma once

#include "bench/kernel/gbench_result.h"
#include "bench/measure/measurement.h"

/*
 * Call it before the body of the open `m` is timed. The first call for a measurement runs the body
 * to fill in `m->hosted`. The first for a placement keeps what that found out of the samples.
 */
bool hosted_prepare(struct measurement *m);

/* Returns the executions of which a block of the open `m` must have a multiple; usually 1. */
uint64_t hosted_get_batch_size(const struct measurement *m);

/* Returns the argument of Iterations() if the open `m` is a benchmark that has one, or else 0. */
uint64_t hosted_get_iteration_limit(const struct measurement *m);

/* Adds the growth of the heap of `m` to the disturbance `probes`. */
void hosted_add_probe(const struct measurement *m, struct disturbance_probes *probes);

/* Returns the most copies that the shorter block of `m` may run, loop included. */
uint64_t hosted_get_max_copies(const struct measurement *m);

/* Returns the most sampled rounds in one run of `m` whose blocks differ by `copies`. */
uint64_t hosted_get_max_rounds(const struct measurement *m, uint64_t copies);

/* Call it after the last stage of `m`. Adds the rest of the program's text to `m->hosted`. */
bool hosted_finish(struct measurement *m);

/* Returns whether the runtime has ended the program of `m`. */
bool hosted_is_stopped(const struct measurement *m);

/*
 * After a failed run, copies the program's text to `m->hosted`. If the runtime ended that run,
 * stops `m` with its message and returns true.
 */
bool hosted_report_stop(struct measurement *m);

/* Marks the counts of `m` noisy if a significant part is the cost of emulated system calls. */
void hosted_check_system_calls(struct measurement *m);

/* Appends the members of the result record that describe `m->hosted` to `out`. */
void hosted_write_result(const struct measurement *m, struct text *out);
