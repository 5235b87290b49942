/*
 * Saves a kernel's output arrays in its result. Their values are those after the final execution,
 * which is one more run of the set-up and the body after the first placement's samples.
 *
 * A function that returns false has stopped the measurement.
 */
#pragma once

#include "bench/measure/measurement.h"

/* The contents of one output array, and how to interpret them. */
struct saved_array {
    const char *reason; /* if set, its event could not be read, and it has no values */
    const uint8_t *elements;
    size_t count;
    bool is_noisy;

    /* For an array that bc_append fills. */
    struct probe probe;
    double cycles_per_tick; /* if not 0, the clock stands in for the cycle counter */
    uint64_t dropped_count;
};

/* Runs the final execution of the sampled `m`, if its kernel has arrays, and sets `m->arrays`. */
bool arrays_capture(struct measurement *m);

/* After the check stage of `m`, if it has one: saves the arrays that bc_append does not fill. */
bool arrays_read_after_check(struct measurement *m);

/* Appends the `arrays` member of the result of `m` to `out`, if it has any. */
void arrays_write(const struct measurement *m, struct text *out);
