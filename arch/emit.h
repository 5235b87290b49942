/*
 * Generates the machine code of the harness around a kernel. Each emit_ function appends to `code`.
 *
 * A slot is a 64-bit variable at an address below 2 GiB; parameters named `slot` and `slots` are
 * such addresses. Unless a comment says otherwise, the emitted code may change the scratch
 * registers (those that emit_spill_scratch() saves), and preserves all other registers and the
 * flags.
 */
#pragma once

#include "arch/arch.h"

#define EMIT_AREAS 5
#define EMIT_SPILL_SLOTS 4
#define EMIT_MAX_REGISTERS 32
#define EMIT_STATE_SIZE (16 * KiB)

struct code {
    struct text bytes;
    uint64_t address; /* the address at which `bytes` will run */
    const struct cpu_info *cpu;
    bool is_user_mode;       /* system registers must be read through a call to the platform */
    uint64_t thread_pointer; /* of a hosted kernel, which the emitted code must keep; or 0 */
};

/* Returns the address of the next instruction that is appended to `code`. */
static inline uint64_t code_get_pc(const struct code *code)
{
    return code->address + code->bytes.length;
}

/* One instruction whose repeated copies behave alike on every CPU of the architecture. */
struct instruction_chain {
    const uint8_t *bytes;
    size_t size;
    int loop_register; /* a register that the instruction does not use */
};

/* An add has a latency of one cycle and a multiply of a few. NOPs run at the core's width. */
extern const struct instruction_chain emit_add_chain, emit_multiply_chain, emit_nop_chain;

/*
 * Returns a lower bound on the copies of emit_nop_chain that `cpu` runs in a cycle while its SMT
 * sibling is idle, or 0 if none is known.
 */
double emit_get_min_nop_rate(const struct cpu_info *cpu);

/* The alignment of instructions, in bytes. */
extern const size_t emit_code_alignment;

/* Writes the initial vector state of kernels to `state`, which is EMIT_STATE_SIZE zeroed bytes. */
void emit_init_state(uint8_t *state);

/*
 * Initializes every register: the vector registers from the save area at address `state`, the five
 * pointer registers from `areas`, and the others to 0.
 */
void emit_reset_registers(struct code *code, uint64_t state, const uint64_t areas[EMIT_AREAS]);

/* Loads `code->thread_pointer` into its register, unless it is 0. May change any register. */
void emit_set_thread_pointer(struct code *code);

/* Saves the vector registers to the save area at address `state`. Changes the flags. */
void emit_save_state(struct code *code, uint64_t state);

/* Stores the ABI's return value register in `slot`. */
void emit_store_result(struct code *code, uint64_t slot);

/*
 * Stores each general register but the stack pointer in the element of `slots` (an array of
 * EMIT_MAX_REGISTERS) that has its number. Changes no register.
 */
void emit_store_registers(struct code *code, uint64_t slots);
/* Loads each register whose bit is set in `mask` from `slots`. Changes no other register. */
void emit_load_registers(struct code *code, uint32_t mask, uint64_t slots);

/* The number of the stack pointer, which emit_load_registers() also takes. */
extern const size_t emit_stack_register;

/* After emit_store_registers(), stores the stack pointer in `slots` too. Changes no register. */
void emit_store_stack_pointer(struct code *code, uint64_t slots);

/*
 * Like emit_load_registers(), but each new value depends on the old one, so no dependency chain is
 * broken. Adds `emit_rewind_cycles` to such a chain, and may change the flags.
 */
void emit_rewind_registers(struct code *code, uint32_t mask, uint64_t slots);
extern const unsigned emit_rewind_cycles;

/*
 * Like emit_init_state(), for a basic block: denormals are flushed to zero, the vector
 * registers hold `pointer`, and the masks or predicates of `cpu` select every element. If the
 * kernel `has_setup`, the x87 stack is left empty for that.
 */
void emit_init_block_state(uint8_t *state, const struct cpu_info *cpu, uint64_t pointer,
                           bool has_setup);

/* Returns whether the saved `state` shows floating-point operands that need microcode assists. */
bool emit_has_assists(const uint8_t *state);

/*
 * Copies `size` bytes, a positive multiple of 8, from `source` to `destination`. Clears x86's
 * direction flag.
 */
void emit_copy(struct code *code, uint64_t destination, uint64_t source, uint64_t size);

/* Saves the scratch registers in the EMIT_SPILL_SLOTS `slots`. */
void emit_spill_scratch(struct code *code, uint64_t slots);

/* Restores the scratch registers from `slots`. */
void emit_reload_scratch(struct code *code, uint64_t slots);

/* Keeps later instructions from starting until earlier ones finish. Changes no register. */
void emit_fence(struct code *code);
/* Waits for earlier stores and cache flushes to complete. Changes no register. */
void emit_memory_barrier(struct code *code);

/* Evicts the `size` bytes at `address` from all caches. */
void emit_cache_flush(struct code *code, uint64_t address, uint64_t size);

/*
 * Resets `probe` before a block if its readings cannot be subtracted (PERF_METRICS), and otherwise
 * emits nothing. May overwrite four `slots`.
 */
void emit_reset_probe(struct code *code, const struct probe *probe, uint64_t slots);
/* Emits a fence, then stores the value of `probe` in `slot`. */
void emit_read_probe(struct code *code, const struct probe *probe, uint64_t slot);

/* Sets `slot` to 0. */
void emit_clear_slot(struct code *code, uint64_t slot);

/* Adds 1 to `slot`. */
void emit_increment_slot(struct code *code, uint64_t slot);

/* Adds `source_slot` to `sum_slot`. */
void emit_add_slot(struct code *code, uint64_t source_slot, uint64_t sum_slot);

/*
 * A loop whose iteration count is in `count_slot`. It counts in register `reg` and may change the
 * flags; if `reg` is -1 it counts in the two `slots` and changes neither registers nor flags.
 */
struct loop {
    int reg;
    uint64_t count_slot, slots;
    bool is_subtracted; /* a block with the same loop is subtracted, which cancels its cost */
};

/* Initializes the counter of `loop`. Preserves the scratch registers. */
void emit_loop_start(struct code *code, const struct loop *loop);

/* Decrements the counter of `loop`, and jumps to `top` unless it is then 0. */
void emit_loop_end(struct code *code, const struct loop *loop, uint64_t top);

/*
 * Returns the minimum cycles that a loop's body must take for the overhead of a loop that counts in
 * `reg` not to limit it.
 */
unsigned emit_get_loop_cycles(int reg);

/*
 * Copies `count` `slots` to the address in `cursor_slot`, and advances that address. May change any
 * register.
 */
void emit_append_slots(struct code *code, uint64_t slots, size_t count, uint64_t cursor_slot);

/* An array of `capacity` 64-bit elements below 2 GiB, of which `length_slot` counts the used ones.
 */
struct bounded_array {
    uint64_t address, capacity, length_slot;
};

/* Appends the value of `slot` to `array`, unless that is full. */
void emit_append_element(struct code *code, uint64_t slot, const struct bounded_array *array);

/* Decrements `slot`, and jumps to `top` unless it is then 0. May change any register. */
void emit_countdown(struct code *code, uint64_t slot, uint64_t top);

/* Emits `size` bytes of NOPs. */
void emit_nops(struct code *code, size_t size);

/* Emits an unconditional jump to address `target`. */
void emit_jump(struct code *code, uint64_t target);
/* Emits a call of the function at address `target`. */
void emit_call(struct code *code, uint64_t target);
/* Emits an undefined instruction. */
void emit_trap(struct code *code);
