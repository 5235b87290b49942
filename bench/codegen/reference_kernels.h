/* Small kernels with known counts, which the engine measures for calibration. */
#pragma once

#include "bench/plan/plan.h"

enum reference {
    REFERENCE_ADD,      /* one instruction and one cycle */
    REFERENCE_MULTIPLY, /* one instruction and an integer number of cycles */
    REFERENCE_NOP,
    REFERENCE_MARKERS, /* a pause and a resume with nothing between */
};

/* Returns a plan item, allocated in `arena`, for the kernel of `reference`. */
const struct plan_item *reference_create_item(struct arena *arena, enum reference reference);
