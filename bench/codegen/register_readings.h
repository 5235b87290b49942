/*
 * The parts of a harness that keep its readings in registers, for --readings registers. From the
 * end of a block's set-up to the end of its copies, the harness then accesses no data.
 *
 * Each register is one that the kernel's code does not mention. Code that the compiler could not
 * decode may still write it, so the registers have a constant sum, which each block verifies.
 */
#pragma once

#include "arch/emit_accumulator.h"
#include "bench/codegen/harness_slots.h"

/* Each member is a register's number, or -1 if the harness has no use for it. */
struct reading_registers {
    int saved_scratch[EMIT_SCRATCH_COUNT];
    int checksum;
    int iteration_count, negated_iteration_count;
    int marker_counts[2];     /* of pauses, and of resumes */
    int starts[MAX_PROBES];   /* the first reading, plus what the probe counted while paused */
    int ends[MAX_PROBES];     /* with -1, the last reading goes straight to its slot */
    uint32_t summed_mask;     /* those that have the constant sum */
    uint64_t failure_address; /* where the harness jumps if they do not */
};

/* Chooses the `registers` of `harness`. Fails if its kernel leaves too few. */
bool register_readings_allocate(struct reading_registers *registers, const struct harness *harness,
                                struct error *error);

/* Saves the scratch registers in `registers`. */
void register_readings_emit_spill(const struct reading_registers *registers, struct code *code);

/* Restores the scratch registers from `registers`. */
void register_readings_emit_reload(const struct reading_registers *registers, struct code *code);

/* Before the set-up: loads the iteration count from `slot`. Preserves the scratch registers. */
void register_readings_emit_count_load(const struct reading_registers *registers, uint64_t slot,
                                       struct code *code);

/*
 * Reads each probe of `harness` for `row`, which for a marker also counts it. After ROW_END, it
 * stores all readings in their slots.
 */
void register_readings_emit_row(const struct reading_registers *registers,
                                const struct harness *harness, enum row row, struct code *code);

/* Replace emit_loop_start() and emit_loop_end(), after register_readings_emit_count_load(). */
void register_readings_emit_loop_start(const struct reading_registers *registers,
                                       const struct loop *loop, struct code *code);
void register_readings_emit_loop_end(const struct reading_registers *registers,
                                     const struct loop *loop, uint64_t top, struct code *code);
