/* Checks that the two blocks of a measurement ran their copies at one rate. */
#pragma once

#include "bench/measure/measurement.h"

/*
 * Returns the cost for one copy by which the shorter of `blocks` is slower than the longer, in
 * excess of what the harness and `loop_cost` explain. It is negative if the shorter is faster.
 * The shorter block has `copies` copies, and the longer twice as many.
 */
double linearity_get_excess(const double blocks[2], double copies, double loop_cost);

/*
 * Checks `m` after measurement_run_passes(). If the blocks disagree, it times blocks of twice the
 * length too. It then widens the uncertainty of the cycles, or marks them noisy and gives them the
 * rate of the faster block. Returns false if `m` has stopped.
 */
bool linearity_check(struct measurement *m);
