/* Instruction encoders for the x86-64 emit files, whose scratch registers are RAX, RCX and RDX. */
#pragma once

#include "arch/emit.h"

enum { RAX, RCX, RDX, RBX, RSP, RBP, RSI, RDI, R8, R11 = 11, R13 = 13, R14, R15, REGISTER_COUNT };

/* The offset of MXCSR in the FXSAVE or XSAVE area, and its value at reset. */
#define STATE_MXCSR 24
#define MXCSR_DEFAULT 0x1f80

#define REX_W 0x48
#define REX_R 0x44
#define REX_B 0x41
#define MOV_STORE 0x89
#define MOV_LOAD 0x8b

#define BYTES(code, ...)                                                                           \
    text_append(&(code)->bytes, (const uint8_t[]){__VA_ARGS__},                                    \
                sizeof((const uint8_t[]){__VA_ARGS__}))

/* Appends the low 32 bits of `value` to `code`. */
static inline void put_u32(struct code *code, uint64_t value)
{
    text_append(&code->bytes, &value, 4);
}

/* Appends the ModRM byte, SIB byte and displacement for `reg` and the absolute `address`. */
static inline void put_address(struct code *code, int reg, uint64_t address)
{
    BYTES(code, (uint8_t)((reg & 7) << 3 | 4), 0x25);
    put_u32(code, address);
}

/* Appends the 64-bit instruction `opcode`, with `reg` in ModRM and `slot` as its operand. */
static inline void put_slot_access(struct code *code, uint8_t opcode, int reg, uint64_t slot)
{
    BYTES(code, reg > RDI ? REX_W | REX_R : REX_W, opcode);
    put_address(code, reg, slot);
}

/*
 * Appends `mov reg, value`, in the 32-bit form if `value` fits: Golden Cove slows shifts whose
 * count was set with the 64-bit form.
 */
static inline void put_immediate(struct code *code, int reg, uint64_t value)
{
    bool wide = value > UINT32_MAX;
    if (wide || reg > RDI)
        BYTES(code, (wide ? REX_W : 0) | (reg > RDI ? REX_B : 0));
    BYTES(code, (uint8_t)(0xb8 + (reg & 7)));
    text_append(&code->bytes, &value, wide ? 8 : 4);
}

/* Appends the 32-bit displacement to `target`, as the last field of an instruction. */
static inline void put_displacement(struct code *code, uint64_t target)
{
    put_u32(code, target - (code_get_pc(code) + 4));
}

/* Appends a forward JRCXZ, and returns the offset for resolve_branch(). */
static inline size_t put_branch_if_rcx_zero(struct code *code)
{
    BYTES(code, 0xe3, 0);
    return code->bytes.length;
}

/* Makes the short branch that ends at offset `end` jump to the next instruction of `code`. */
static inline void resolve_branch(struct code *code, size_t end)
{
    code->bytes.data[end - 1] = (char)(code->bytes.length - end);
}

/* Appends a fence, and the read of `probe`: into RAX for PROBE_MEMORY, and otherwise EDX:EAX. */
void put_probe_read(struct code *code, const struct probe *probe);
