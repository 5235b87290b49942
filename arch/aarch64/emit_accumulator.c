/* Emits AArch64 arithmetic on registers. */
#include "arch/emit_accumulator.h"

#include "arch/aarch64/encode.h"
#include "arch/aarch64/registers.h"

const int emit_scratch_registers[EMIT_SCRATCH_COUNT] = {X16, X15, X17};
const uint32_t emit_storage_registers = (uint32_t)~(GENMASK(X17, X15) | BIT(SP));
const uint32_t emit_reservable_registers = GENMASK(X27 - 1, X1 + 1) & ~GENMASK(X17, X15);
const char emit_reservable_register_names[] = "X2 to X14 and X18 to X26";

/* Appends the instruction `opcode`, which has three registers. */
static void put_arithmetic(struct code *code, uint32_t opcode, int target, int first, int second)
{
    put_op(code, opcode | (unsigned)second << 16, target, first, 0);
}

void emit_move_register(struct code *code, int destination, int source)
{
    put_arithmetic(code, ORR, destination, XZR, source);
}

void emit_add_register(struct code *code, int destination, int source)
{
    put_arithmetic(code, ADD_REGISTER, destination, destination, source);
}

void emit_set_accumulator(struct code *code, uint64_t value)
{
    put_immediate(code, X16, value);
}

void emit_load_accumulator(struct code *code, uint64_t slot)
{
    put_slot_access(code, LDR, X16, slot);
}

void emit_store_accumulator(struct code *code, uint64_t slot)
{
    put_slot_access(code, STR, X16, slot);
}

void emit_read_accumulator(struct code *code, const struct probe *probe)
{
    emit_fence(code);
    switch (probe->kind) {
    case PROBE_MEMORY:
        put_slot_access(code, LDR, X16, probe->index);
        break;
    case PROBE_CLOCK:
        put_sysreg(code, MRS, CNTVCT, X16);
        break;
    case PROBE_COUNTER:
        put_sysreg(code, MRS,
                   probe->index == CYCLE_COUNTER_INDEX ? PMCCNTR : PMEVCNTR0 + probe->index, X16);
        break;
    case PROBE_REGISTER:
        put_sysreg(code, MRS, probe->index, X16);
        break;
    }
}

void emit_negate_accumulator(struct code *code)
{
    put_arithmetic(code, SUB_REGISTER, X16, XZR, X16);
}

void emit_decrement_accumulator(struct code *code)
{
    put_op(code, SUB_IMMEDIATE, X16, X16, 1);
}

void emit_branch_unless_zero(struct code *code, int saved, uint64_t target)
{
    put_skip_if_zero(code, X16, 2);
    emit_move_register(code, X16, saved);
    emit_jump(code, target);
    emit_move_register(code, X16, saved);
}
