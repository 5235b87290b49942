/*
 * Emits the AArch64 harness. SP, X29, X1, X0 and X28 point into the areas. The scratch registers
 * are X15, X16 and X17.
 *
 * A store needs a register for its address, so TPIDR_EL0 holds X17 while X17 is being saved. A
 * kernel's thread pointer is then loaded again. The length of each operation does not depend on its
 * slots and distances, so that it cancels between blocks.
 */
#include "arch/emit.h"

#include "arch/aarch64/encode.h"
#include "arch/emit_accumulator.h"
#include "lib/libc.h"

/* Offsets in the state, which has space for the longest vectors, of 2048 bits. */
#define STATE_PREDICATES (32 * 256)
#define STATE_FPCR (STATE_PREDICATES + 16 * 32)

#define FPCR_FZ BIT(24)

#define CACHE_LINE 64
/* The immediate of a post-indexed access that advances by a slot. Its field starts at bit 12. */
#define NEXT_SLOT (8 << 2)

#define CHAIN(word) {(const uint8_t *)(const uint32_t[]){word}, 4, X27}
const struct instruction_chain emit_add_chain = CHAIN(0x8b010000);      /* add x0, x0, x1 */
const struct instruction_chain emit_multiply_chain = CHAIN(0x9b007c00); /* mul x0, x0, x0 */
const struct instruction_chain emit_nop_chain = CHAIN(NOP);

const size_t emit_code_alignment = 4;
const size_t emit_stack_register = SP;
const unsigned emit_rewind_cycles = 7;

/* Arm cores range from one NOP a cycle to ten, and few have SMT. */
double emit_get_min_nop_rate(const struct cpu_info *)
{
    return 0;
}

void emit_jump(struct code *code, uint64_t target)
{
    put_word(code, B | FIELD_GET(GENMASK(27, 2), target - code_get_pc(code)));
}

void emit_call(struct code *code, uint64_t target)
{
    put_word(code, BL | FIELD_GET(GENMASK(27, 2), target - code_get_pc(code)));
}

/* Changes only X16. */
void emit_set_thread_pointer(struct code *code)
{
    if (!code->thread_pointer)
        return;
    put_immediate(code, X16, code->thread_pointer);
    put_sysreg(code, MSR, TPIDR, X16);
}

/* A conditional branch reaches only 1 MiB. */
static void put_jump_unless_zero(struct code *code, int reg, uint64_t target)
{
    put_skip_if_zero(code, reg, 1);
    emit_jump(code, target);
}

void emit_trap(struct code *code)
{
    put_word(code, UDF);
}

void emit_nops(struct code *code, size_t size)
{
    text_repeat(&code->bytes, 0, size % 4);
    for (; size >= 4; size -= 4)
        put_word(code, NOP);
}

/* Zeros are the default: round to nearest, keep subnormals, trap nothing. */
void emit_init_state(uint8_t *)
{
}

/* Every SVE predicate is true, or the instructions that it governs would do nothing. */
void emit_init_block_state(uint8_t *state, const struct cpu_info *, uint64_t pointer, bool)
{
    for (size_t offset = 0; offset < STATE_PREDICATES; offset += sizeof(pointer))
        memcpy(state + offset, &pointer, sizeof(pointer));
    memset(state + STATE_PREDICATES, 0xff, STATE_FPCR - STATE_PREDICATES);
    memcpy(state + STATE_FPCR, &(uint64_t){FPCR_FZ}, sizeof(uint64_t));
}

bool emit_has_assists(const uint8_t *)
{
    return false;
}

static void put_sve_transfer(struct code *code, uint32_t opcode, int count, uint64_t address)
{
    put_immediate(code, X17, address);
    for (int reg = 0; reg < count; reg++)
        put_op(code, opcode | (unsigned)reg / 8 << 16, reg, X17, (unsigned)reg % 8);
}

static void put_vector_transfer(struct code *code, bool save, uint64_t state)
{
    /* Streaming mode has another vector length, and forbids most of NEON. */
    if (cpu_has_feature(code->cpu, "sme"))
        put_word(code, SMSTOP);
    if (cpu_has_feature(code->cpu, "sve")) {
        put_sve_transfer(code, save ? STR_Z : LDR_Z, 32, state);
        put_sve_transfer(code, save ? STR_P : LDR_P, 16, state + STATE_PREDICATES);
        put_word(code, SETFFR);
        return;
    }
    put_immediate(code, X17, state);
    for (int reg = 0; reg < 32; reg++)
        put_op(code, save ? STR_Q : LDR_Q, reg, X17, (unsigned)reg);
}

void emit_save_state(struct code *code, uint64_t state)
{
    put_vector_transfer(code, true, state);
    put_sysreg(code, MRS, FPCR, X16);
    put_slot_access(code, STR, X16, state + STATE_FPCR);
}

void emit_reset_registers(struct code *code, uint64_t state, const uint64_t areas[EMIT_AREAS])
{
    const uint64_t values[XZR] = {
        [X29] = areas[1], [X1] = areas[2], [X0] = areas[3], [X28] = areas[4]};
    put_vector_transfer(code, false, state);
    put_slot_access(code, LDR, X16, state + STATE_FPCR);
    put_sysreg(code, MSR, FPCR, X16);
    put_sysreg(code, MSR, FPSR, XZR);
    put_sysreg(code, MSR, NZCV, XZR);
    put_immediate(code, X16, areas[0]);
    put_op(code, ADD_IMMEDIATE, SP, X16, 0);
    for (int reg = 0; reg < XZR; reg++) {
        if (values[reg])
            put_immediate(code, reg, values[reg]);
        else
            put_word(code, MOVZ | (unsigned)reg);
    }
}

void emit_store_result(struct code *code, uint64_t slot)
{
    put_slot_access(code, STR, X0, slot);
}

void emit_store_registers(struct code *code, uint64_t slots)
{
    put_sysreg(code, MSR, TPIDR, X17);
    put_immediate(code, X17, slots);
    for (int reg = 0; reg < XZR; reg++)
        put_op(code, STR, reg, X17, (unsigned)reg);
    put_sysreg(code, MRS, TPIDR, X16);
    put_op(code, STR, X16, X17, X17);
    emit_set_thread_pointer(code);
    emit_load_registers(code, BIT(X16) | BIT(X17), slots);
}

void emit_store_stack_pointer(struct code *code, uint64_t slots)
{
    put_op(code, ADD_IMMEDIATE, X16, SP, 0);
    put_slot_access(code, STR, X16, slots + 8 * SP);
    emit_load_registers(code, BIT(X16) | BIT(X17), slots);
}

/* Exchanges SP and X0 by arithmetic, since no register is free. */
static void put_stack_exchange(struct code *code)
{
    put_op(code, ADD_EXTENDED, SP, SP, 0);
    put_op(code, SUB_EXTENDED, X0, SP, 0);
    put_op(code, SUB_EXTENDED, SP, SP, 0);
}

/* Each register of `mask` holds the address of its own slot. MOVK keeps a dependency on it. */
static void put_register_loads(struct code *code, uint32_t mask, uint64_t slots, bool is_dependent)
{
    for (unsigned number = 0; number <= SP; number++) {
        int reg = number == SP ? X0 : (int)number;
        if (!(mask & BIT(number)))
            continue;
        if (number == SP)
            put_stack_exchange(code);
        if (is_dependent)
            put_op(code, EOR | (unsigned)reg << 16, reg, reg, 0);
        put_word(code, (is_dependent ? MOVK : MOVZ) | (slots & 0xffff) << 5 | (unsigned)reg);
        put_word(code, MOVK | 1 << 21 | (slots >> 16) << 5 | (unsigned)reg);
        put_op(code, LDR, reg, reg, number);
        if (number == SP)
            put_stack_exchange(code);
    }
}

void emit_load_registers(struct code *code, uint32_t mask, uint64_t slots)
{
    put_register_loads(code, mask, slots, false);
}

void emit_rewind_registers(struct code *code, uint32_t mask, uint64_t slots)
{
    put_register_loads(code, mask, slots, true);
}

/* The loop needs a fourth register, so TPIDR_EL0 holds X0 meanwhile. */
void emit_copy(struct code *code, uint64_t destination, uint64_t source, uint64_t size)
{
    put_sysreg(code, MSR, TPIDR, X0);
    put_immediate(code, X15, source);
    put_immediate(code, X16, destination);
    put_immediate(code, X17, size / 8);
    uint64_t top = code_get_pc(code);
    put_op(code, LDR_POST_INDEX, X0, X15, NEXT_SLOT);
    put_op(code, STR_POST_INDEX, X0, X16, NEXT_SLOT);
    put_op(code, SUB_IMMEDIATE, X17, X17, 1);
    put_jump_unless_zero(code, X17, top);
    put_sysreg(code, MRS, TPIDR, X0);
    emit_set_thread_pointer(code);
}

void emit_spill_scratch(struct code *code, uint64_t slots)
{
    put_sysreg(code, MSR, TPIDR, X17);
    put_slot_access(code, STR, X15, slots);
    put_op(code, STR, X16, X17, 1);
    put_sysreg(code, MRS, TPIDR, X16);
    put_op(code, STR, X16, X17, 2);
    emit_set_thread_pointer(code);
}

void emit_reload_scratch(struct code *code, uint64_t slots)
{
    put_slot_access(code, LDR, X15, slots);
    put_op(code, LDR, X16, X17, 1);
    put_op(code, LDR, X17, X17, 2);
}

/* An in-order core passes an ISB while a load still waits for memory. */
void emit_fence(struct code *code)
{
    put_word(code, DSB_LD);
    put_word(code, ISB);
}

void emit_memory_barrier(struct code *code)
{
    put_word(code, DSB_SY);
}

void emit_cache_flush(struct code *code, uint64_t address, uint64_t size)
{
    put_immediate(code, X17, address);
    put_immediate(code, X16, size / CACHE_LINE);
    uint64_t top = code_get_pc(code);
    put_word(code, DC_CIVAC | X17);
    put_op(code, ADD_IMMEDIATE, X17, X17, CACHE_LINE);
    put_op(code, SUB_IMMEDIATE, X16, X16, 1);
    put_jump_unless_zero(code, X16, top);
}

void emit_read_probe(struct code *code, const struct probe *probe, uint64_t slot)
{
    emit_read_accumulator(code, probe);
    put_slot_access(code, STR, X16, slot);
}

void emit_reset_probe(struct code *, const struct probe *, uint64_t)
{
}

void emit_clear_slot(struct code *code, uint64_t slot)
{
    put_slot_access(code, STR, XZR, slot);
}

/* Adds 1 to `slot` or subtracts 1, as `opcode` says. The new value stays in X16. */
static void put_slot_update(struct code *code, uint32_t opcode, uint64_t slot)
{
    put_slot_access(code, LDR, X16, slot);
    put_op(code, opcode, X16, X16, 1);
    put_op(code, STR, X16, X17, 0);
}

void emit_increment_slot(struct code *code, uint64_t slot)
{
    put_slot_update(code, ADD_IMMEDIATE, slot);
}

void emit_add_slot(struct code *code, uint64_t source_slot, uint64_t sum_slot)
{
    put_slot_access(code, LDR, X15, source_slot);
    put_slot_access(code, LDR, X16, sum_slot);
    put_op(code, ADD_REGISTER | X15 << 16, X16, X16, 0);
    put_op(code, STR, X16, X17, 0);
}

/* Frees X16 and X17 for a loop that may change no register. */
static void put_save_scratch(struct code *code, const struct loop *loop)
{
    put_sysreg(code, MSR, TPIDR, X17);
    put_slot_access(code, STR, X16, loop->slots + 8);
}

/* X17 must hold the address of the loop's slots. */
static void put_restore_scratch(struct code *code)
{
    put_op(code, LDR, X16, X17, 1);
    put_sysreg(code, MRS, TPIDR, X17);
}

void emit_loop_start(struct code *code, const struct loop *loop)
{
    if (loop->reg >= 0) {
        put_immediate(code, loop->reg, loop->count_slot);
        put_op(code, LDR, loop->reg, loop->reg, 0);
        return;
    }
    put_save_scratch(code, loop);
    put_slot_access(code, LDR, X16, loop->count_slot);
    put_slot_access(code, STR, X16, loop->slots);
    put_restore_scratch(code);
}

void emit_loop_end(struct code *code, const struct loop *loop, uint64_t top)
{
    if (loop->reg >= 0) {
        put_op(code, SUB_IMMEDIATE, loop->reg, loop->reg, 1);
        put_jump_unless_zero(code, loop->reg, top);
        return;
    }
    put_save_scratch(code, loop);
    put_slot_update(code, SUB_IMMEDIATE, loop->slots);
    put_skip_if_zero(code, X16, 3);
    put_restore_scratch(code);
    emit_jump(code, top);
    put_restore_scratch(code);
}

/* The cost of a taken branch, or of a counter that goes through memory and a system register. */
unsigned emit_get_loop_cycles(int reg)
{
    return reg >= 0 ? 2 : 30;
}

void emit_append_slots(struct code *code, uint64_t slots, size_t count, uint64_t cursor_slot)
{
    put_immediate(code, X0, slots);
    put_slot_access(code, LDR, X1, cursor_slot);
    for (size_t i = 0; i < count; i++) {
        put_op(code, LDR_POST_INDEX, X16, X0, NEXT_SLOT);
        put_op(code, STR_POST_INDEX, X16, X1, NEXT_SLOT);
    }
    put_op(code, STR, X1, X17, 0);
}

void emit_append_element(struct code *code, uint64_t slot, const struct bounded_array *array)
{
    enum { STORE_INSTRUCTIONS = 11 };
    put_slot_access(code, LDR, X16, array->length_slot);
    put_immediate(code, X15, array->capacity);
    put_op(code, EOR | X16 << 16, X15, X15, 0);
    put_skip_if_zero(code, X15, STORE_INSTRUCTIONS);
    put_slot_access(code, LDR, X15, slot);
    put_immediate(code, X17, array->address);
    put_op(code, STR_INDEXED | X16 << 16, X15, X17, 0);
    emit_increment_slot(code, array->length_slot);
}

void emit_countdown(struct code *code, uint64_t slot, uint64_t top)
{
    put_slot_update(code, SUB_IMMEDIATE, slot);
    put_jump_unless_zero(code, X16, top);
}
