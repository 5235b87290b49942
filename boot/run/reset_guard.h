/*
 * Ends a reset loop on a machine that has no volume to resume from, by keeping the progress of the
 * run in a UEFI variable. The first boot only marks the run as started, to limit flash writes. If
 * that boot is interrupted, later ones save each index before they measure it, and skip the indices
 * at which an earlier boot was interrupted.
 */
#pragma once

#include "lib/error.h"

#define RESET_GUARD_MAX_SKIPPED 16
/* A longer plan would write the variable too often, so it gets only a second boot. */
#define RESET_GUARD_MAX_TRACKED 1000

/* A zeroed guard is inactive. `is_tracking` is set if each index is saved. */
struct reset_guard {
    bool is_active, is_tracking;
    struct reset_state {
        uint64_t identity;
        uint32_t boot_count;
        uint32_t current_index; /* UINT32_MAX if it is not known */
        uint32_t skipped_count;
        uint32_t skipped[RESET_GUARD_MAX_SKIPPED];
    } state;
    struct reset_state *memory_copy; /* or null */
};

/*
 * Counts this boot of a plan with `result_count` results. `identity` is a hash of the plan and the
 * machine. `memory_copy` is null, or memory that survives a reset, for firmware whose variables do
 * not. Fails if the plan must not start again.
 */
bool reset_guard_open(struct reset_guard *guard, uint64_t identity, size_t result_count,
                      struct reset_state *memory_copy, struct error *error);

/* Saves `index` as the step in progress. Returns false if an earlier boot was interrupted there. */
bool reset_guard_begin_step(struct reset_guard *guard, size_t index);

/* Deletes the saved state of `guard`, once the run has ended. */
void reset_guard_close(const struct reset_guard *guard);
