/* Finds the values, pages and unroll factor with which a basic block runs without a fault. */
#pragma once

#include "bench/measure/measurement.h"

/*
 * Does for the basic block of `m` what measurement_choose_unroll() does for another kernel. It also
 * maps the block's pages and runs its one-time set-up.
 */
bool basic_block_prepare(struct measurement *m);

/* Marks the counts of `m` as noisy if they include a cost that --block could not keep away. */
void basic_block_check_result(struct measurement *m);

/* Suggests --block in the message of `m`, if that could prevent its fault or timeout. */
void basic_block_add_hint(struct measurement *m);

/* Appends the "basic_block" member of the result of `m` to `out`, if its kernel is one. */
void basic_block_write_record(const struct measurement *m, struct text *out);
