/*
 * Measures a kernel again with its code and buffers at other addresses, and combines the results.
 * The samples of one placement hardly vary, so only several placements show how far a repeated run
 * may differ.
 */
#pragma once

#include "bench/measure/measurement.h"
#include "bench/record/schema.h"

struct placements {
    uint64_t start_ticks; /* the clock when the first placement began */
    bool was_contended;   /* the CPU's last pass before that had too few undisturbed samples */
    struct placement_result *results;
    size_t count;
    struct buffer_cache *buffer_cache; /* for the placements after the first, or null */
    bool is_listed;                    /* the record lists their values */
};

/*
 * Measures further placements of the complete `m`, which is one of `result_count` results in its
 * job. Replaces each count of `m` with the median over the placements, and its uncertainty with one
 * that covers them and drift over time. It may unmap the memory of `m`.
 */
void placements_measure(struct placements *placements, struct measurement *m, size_t result_count);

/*
 * Measures the complete `m` again at placement `index` with `sampling`, within `ticks_left`, and
 * appends the result to `placements`. Returns false if it did not finish, and stops `m` only if
 * the output was wrong.
 */
bool placements_add(struct placements *placements, struct measurement *m, unsigned index,
                    const struct sampling_config *sampling, uint64_t ticks_left);

/* Appends the field "placements" of the result of `m` to `out`, if more than one was allowed. */
void placements_write(const struct placements *placements, const struct measurement *m,
                      struct text *out);
