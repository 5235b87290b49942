/* Enables the vector state beyond SSE, which firmware leaves disabled. */
#pragma once

#include "arch/x86_64/bare/hw/msr_overrides.h"

struct vector_state {
    uint64_t xcr0; /* 0 without XSAVE */
    uint64_t saved_cr4, saved_xcr0;
};

/*
 * Enables the supported components in XCR0, saving the old registers in `state`. Clears XFD for AMX
 * through `overrides`.
 */
void vector_enable(struct vector_state *state, struct msr_overrides *overrides);

/* Restores XCR0 and CR4 from `state`. */
void vector_restore(const struct vector_state *state);

/*
 * After a run, reloads XCR0 from `state` and initializes every register that is wider than SSE's.
 */
void vector_reset(const struct vector_state *state);
