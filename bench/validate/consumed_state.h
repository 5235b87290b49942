/*
 * Finds the registers and memory that a body has consumed: it changed them from what the set-up
 * left, and further executions change them no more. State that goes on changing, such as a random
 * number generator or a cursor, is part of the body's steady state and is not consumed.
 */
#pragma once

#include "bench/measure/measurement.h"

/*
 * A variable's value after the set-up, after the first execution, and after each of three
 * consecutive late executions.
 */
struct trajectory {
    uint64_t initial, first, late[3];
};

enum variable_kind {
    VARIABLE_STEADY,    /* constant, or changing in the same way from the start */
    VARIABLE_SETTLED,   /* it reached a fixed value other than its initial one */
    VARIABLE_EXHAUSTED, /* a counter that has run past its limit, and goes on by a fixed step */
};

/* Returns the kind of variable that takes the values in `trajectory`. */
enum variable_kind trajectory_classify(const struct trajectory *trajectory);

/* Two states of a kernel that differ only in what its body has consumed. */
struct consumed_state {
    struct measurement *m;
    /* Both have one layout. The spans of `fresh` cover just the memory that the body changed. */
    struct snapshot fresh, consumed;
    uint64_t fresh_registers[EMIT_MAX_REGISTERS], consumed_registers[EMIT_MAX_REGISTERS];
    uint32_t register_mask; /* of those that differ */
    bool has_memory;        /* the snapshots differ */
    bool has_input;         /* they differ in data that the set-up or an initializer prepared */
    bool has_counter;       /* a variable is VARIABLE_EXHAUSTED */
};

/*
 * Fills in `state`, whose `fresh` holds the memory as the set-up left it, by running the measured
 * kernel again. `within_sample` also tracks the registers and counters that each sample's set-up
 * resets. Returns false, without stopping the measurement, if a run faulted or memory ran out.
 */
bool consumed_state_find(struct consumed_state *state, bool within_sample);

/* Exchanges the fresh and the consumed memory and registers of `state`. */
void consumed_state_swap(struct consumed_state *state);
