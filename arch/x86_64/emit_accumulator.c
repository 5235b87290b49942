/* Emits x86-64 arithmetic on registers. It uses LEA and NOT, which leave the flags alone. */
#include "arch/emit_accumulator.h"

#include "arch/x86_64/encode.h"

enum { XMM0 = REGISTER_COUNT };

#define REX_X 0x42
#define MODRM_REGISTERS(reg, rm) (uint8_t)(0xc0 | ((reg) & 7) << 3 | ((rm) & 7))

/* JRCXZ tests the accumulator. */
const int emit_scratch_registers[EMIT_SCRATCH_COUNT] = {RCX, RAX, RDX};
const uint32_t emit_storage_registers = (uint32_t)~(GENMASK(RDX, RAX) | BIT(RSP));
const uint32_t emit_reservable_registers = BIT(RBX) | GENMASK(R13, R8) | GENMASK(XMM0 + 15, XMM0);
const char emit_reservable_register_names[] = "RBX, R8 to R13 and XMM0 to XMM15";

static uint8_t get_rex(int reg, int rm)
{
    return REX_W | (reg & 8 ? REX_R : 0) | (rm & 8 ? REX_B : 0);
}

/* Emits MOVQ. Its VEX form avoids the transition penalty between SSE and the kernel's AVX. */
static void put_vector_move(struct code *code, uint8_t opcode, int vector, int general)
{
    enum { VEX3 = 0xc4, MAP_0F = 1, W1_66 = 0xf9 };
    uint8_t rex = get_rex(vector, general);
    if (cpu_has_feature(code->cpu, "avx"))
        BYTES(code, VEX3, (uint8_t)((~rex & 7) << 5 | MAP_0F), W1_66);
    else
        BYTES(code, 0x66, rex, 0x0f);
    BYTES(code, opcode, MODRM_REGISTERS(vector, general));
}

void emit_move_register(struct code *code, int destination, int source)
{
    if (destination >= XMM0)
        put_vector_move(code, 0x6e, destination, source);
    else if (source >= XMM0)
        put_vector_move(code, 0x7e, source, destination);
    else
        BYTES(code, get_rex(destination, source), MOV_LOAD, MODRM_REGISTERS(destination, source));
}

/* Emits lea destination, [rcx + index]. */
static void put_sum(struct code *code, int destination, int index)
{
    BYTES(code, get_rex(destination, RCX) | (index & 8 ? REX_X : 0), 0x8d,
          (uint8_t)((destination & 7) << 3 | 4), (uint8_t)((index & 7) << 3 | RCX));
}

void emit_add_register(struct code *code, int destination, int source)
{
    int operand = destination == RCX ? source : destination;
    if (operand >= XMM0)
        emit_move_register(code, RAX, operand);
    put_sum(code, destination >= XMM0 ? RAX : destination, operand >= XMM0 ? RAX : operand);
    if (destination >= XMM0)
        emit_move_register(code, destination, RAX);
}

void emit_set_accumulator(struct code *code, uint64_t value)
{
    put_immediate(code, RCX, value);
}

void emit_load_accumulator(struct code *code, uint64_t slot)
{
    put_slot_access(code, MOV_LOAD, RCX, slot);
}

void emit_store_accumulator(struct code *code, uint64_t slot)
{
    put_slot_access(code, MOV_STORE, RCX, slot);
}

void emit_read_accumulator(struct code *code, const struct probe *probe)
{
    put_probe_read(code, probe);
    if (probe->kind == PROBE_MEMORY) {
        emit_move_register(code, RCX, RAX);
        return;
    }
    BYTES(code, 0x0f, 0xca, REX_W, 0x0f, 0xca); /* bswap edx; bswap rdx: a left shift by 32 */
    BYTES(code, REX_W, 0x8d, 0x0c, 0x10);       /* lea rcx, [rax + rdx] */
}

void emit_negate_accumulator(struct code *code)
{
    BYTES(code, REX_W, 0xf7, 0xd1, REX_W, 0x8d, 0x49, 1); /* not rcx; lea rcx, [rcx + 1] */
}

void emit_decrement_accumulator(struct code *code)
{
    BYTES(code, REX_W, 0x8d, 0x49, 0xff); /* lea rcx, [rcx - 1] */
}

void emit_branch_unless_zero(struct code *code, int saved, uint64_t target)
{
    size_t branch = put_branch_if_rcx_zero(code);
    emit_move_register(code, RCX, saved);
    emit_jump(code, target);
    resolve_branch(code, branch);
    emit_move_register(code, RCX, saved);
}
