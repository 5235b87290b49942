/*
 * Generates arithmetic on registers, for a harness that must not access memory. One operand is the
 * accumulator, which is a scratch register. The code may change the other scratch registers, and
 * preserves the flags.
 *
 * Registers are numbered as in instructions. On x86-64, 16 to 31 are the low halves of XMM0 to
 * XMM15.
 */
#pragma once

#include "arch/emit.h"

#define EMIT_SCRATCH_COUNT 3

/* The scratch registers. The first is the accumulator. */
extern const int emit_scratch_registers[EMIT_SCRATCH_COUNT];

/* A mask of all registers but the scratch registers and the stack pointer. */
extern const uint32_t emit_storage_registers;

/* Those of them that have no initial value but 0, and that no reference chain uses. */
extern const uint32_t emit_reservable_registers;
extern const char emit_reservable_register_names[];

/* Copies register `source` to `destination`. One must be a general register. Changes no other. */
void emit_move_register(struct code *code, int destination, int source);

/* Adds register `source` to `destination`. Exactly one of them must be the accumulator. */
void emit_add_register(struct code *code, int destination, int source);

/* Sets the accumulator to `value`. */
void emit_set_accumulator(struct code *code, uint64_t value);

/* Loads the accumulator from `slot`. */
void emit_load_accumulator(struct code *code, uint64_t slot);

/* Stores the accumulator in `slot`. */
void emit_store_accumulator(struct code *code, uint64_t slot);

/* Emits a fence, then reads `probe` into the accumulator. */
void emit_read_accumulator(struct code *code, const struct probe *probe);

/* Negates the accumulator. Changes no other register. */
void emit_negate_accumulator(struct code *code);

/* Subtracts 1 from the accumulator. Changes no other register. */
void emit_decrement_accumulator(struct code *code);

/*
 * Jumps to `target` unless the accumulator is 0. On both paths it first copies register `saved` to
 * the accumulator, and changes no other register.
 */
void emit_branch_unless_zero(struct code *code, int saved, uint64_t target);
