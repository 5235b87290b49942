/*
 * Detects a body that consumes its set-up, such as `rep stosb` after one `mov ecx, 4096`, or a sort
 * of an array that is filled once. Its repeated executions do other work than the first.
 */
#pragma once

#include "bench/validate/consumed_state.h"

struct setup_check {
    struct consumed_state state;
    bool is_enabled;
};

/*
 * Saves in `check` the state that the set-up of `m` leaves. Call it after measurement_open(),
 * before the body has run. Returns false if `m` has stopped. Call setup_check_close() in either
 * case.
 */
bool setup_check_begin(struct setup_check *check, struct measurement *m);

/*
 * Call it after measurement_run_passes(). If the body consumed its set-up, this measures again with
 * a fresh set-up for each execution, or stops the measurement with an error where that may not be
 * what the user intends. Returns false if the measurement has stopped.
 */
bool setup_check_finish(struct setup_check *check);

/* Frees the snapshots of `check`. */
void setup_check_close(struct setup_check *check);
