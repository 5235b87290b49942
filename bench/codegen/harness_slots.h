/* The layout of a block's readings, which harness.c emits code for and harness_log.c reads. */
#pragma once

#include "bench/codegen/harness.h"

/*
 * A row has one 64-bit slot for each probe. Markers add the sums of the readings at pauses and at
 * resumes, and a last row of two slots: the number of pauses and the number of resumes.
 */
enum row { ROW_START, ROW_END, ROW_PAUSED, ROW_RESUMED, ROW_MARKER_COUNTS };

/* Returns the index, within a block's slots, of `column` of `row`. */
static inline size_t get_slot_index(const struct harness *harness, enum row row, size_t column)
{
    return row * harness->probe_count + column;
}

/* Returns the number of slots that each block of `harness` logs. */
static inline size_t count_block_slots(const struct harness *harness)
{
    return harness->memory->linker.has_markers ? get_slot_index(harness, ROW_MARKER_COUNTS, 2)
                                               : get_slot_index(harness, ROW_PAUSED, 0);
}

/* Returns the address of the slot in the control block that has `column` of `row`. */
static inline uint64_t get_slot_address(const struct harness *harness, enum row row, size_t column)
{
    return CONTROL(readings) + 8 * get_slot_index(harness, row, column);
}

/*
 * Returns the probe that is read at `position` in `row`. Readings nest, so that the first probe
 * counts none of the other probes' instructions.
 */
static inline size_t get_probe_in_order(const struct harness *harness, enum row row,
                                        size_t position)
{
    return row == ROW_START || row == ROW_RESUMED ? harness->probe_count - 1 - position : position;
}

/* Appends to `code` the clearing of the slots that markers add to. */
static inline void clear_marker_slots(const struct harness *harness, struct code *code)
{
    for (size_t i = get_slot_index(harness, ROW_PAUSED, 0); i < count_block_slots(harness); i++)
        emit_clear_slot(code, CONTROL(readings) + 8 * i);
}
