#include "boot/run/reset_guard.h"

#include "boot/efi/variable.h"

#define VARIABLE_NAME u"BarecountProgress"
#define UNKNOWN_INDEX UINT32_MAX

static void save_state(const struct reset_guard *guard)
{
    variable_write(VARIABLE_NAME, true, &guard->state, sizeof(guard->state));
    if (guard->memory_copy)
        *guard->memory_copy = guard->state;
}

bool reset_guard_open(struct reset_guard *guard, uint64_t identity, size_t result_count,
                      struct reset_state *memory_copy, struct error *error)
{
    *guard = (struct reset_guard){.is_active = true, .memory_copy = memory_copy};
    struct reset_state *state = &guard->state;
    if (!variable_read(VARIABLE_NAME, state, sizeof(*state)) && memory_copy)
        *state = *memory_copy;
    if (state->identity != identity || state->skipped_count > RESET_GUARD_MAX_SKIPPED)
        *state = (struct reset_state){.identity = identity};

    if (state->boot_count >= 2) {
        if (state->current_index == UNKNOWN_INDEX ||
            state->skipped_count == RESET_GUARD_MAX_SKIPPED)
            return fail(
                error,
                "the last %u boots of this plan were cut off, so it is not started again. "
                "Remove the kernel that resets the machine, or boot from a writable USB drive, "
                "where a run resumes",
                state->boot_count);
        state->skipped[state->skipped_count++] = state->current_index;
    }
    guard->is_tracking = state->boot_count > 0 && result_count <= RESET_GUARD_MAX_TRACKED;
    state->boot_count++;
    state->current_index = UNKNOWN_INDEX;
    save_state(guard);
    return true;
}

bool reset_guard_begin_step(struct reset_guard *guard, size_t index)
{
    struct reset_state *state = &guard->state;
    for (size_t i = 0; i < state->skipped_count; i++)
        if (state->skipped[i] == index)
            return false;
    if (guard->is_tracking && state->current_index != index) {
        state->current_index = (uint32_t)index;
        save_state(guard);
    }
    return true;
}

void reset_guard_close(const struct reset_guard *guard)
{
    if (guard->is_active)
        variable_delete(VARIABLE_NAME);
    if (guard->memory_copy)
        *guard->memory_copy = (struct reset_state){};
}
