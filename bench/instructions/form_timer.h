/* Times the test cases of an instruction form, and subtracts their dependency links. */
#pragma once

#include "bench/measure/measurement.h"

/* The result of one test case. `cycles` is for one copy of the form. */
struct form_timing {
    struct quantity cycles;
    double link_cycles;  /* subtracted for the dependency links */
    bool is_upper_bound; /* the true value may be lower than `cycles` */
    bool is_padded;
    const struct json *test_case;
};

/* Times test cases one after another, in the same kernel memory. */
struct form_timer {
    struct measurement *m; /* holds the counts and status of the last test case */
    const struct json *common;
    struct measurement_input *input; /* of `m`; changes between test cases */
};

/* Initializes `timer` for the form of `m`, and calibrates the CPU if no earlier form has. */
void form_timer_init(struct form_timer *timer, struct measurement *m);

/* Returns the timing of `test_case`, with NOPs after each copy if `is_padded` is set. */
struct form_timing form_timer_run(struct form_timer *timer, const struct json *test_case,
                                  bool is_padded);
