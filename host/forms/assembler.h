/* Assembles x86 instructions into bytes, and into GNU as text for the same instructions. */
#pragma once

#include "host/forms/form.h"

enum { RAX, RCX, RDX, RBX, RSP, RBP, RSI, RDI, R8, R9, R10, R11, R12, R13, R14 };

/* A sequence of instructions. A zeroed listing is empty. */
struct listing {
    struct text text, bytes;
    size_t instruction_count;
    bool has_error; /* Zydis could not encode an instruction */
};

/* Frees the content of `listing`. */
void listing_free(struct listing *listing);

/* Returns the operand for register `number` of `class`. */
ZydisEncoderOperand listing_make_register(ZydisRegisterClass class, unsigned number);

/* Returns an operand of `bits` bits at `offset` from R14, which points into the kernel's memory. */
ZydisEncoderOperand listing_make_memory(int64_t offset, unsigned bits);

#define MEM(offset, bits) listing_make_memory(offset, bits)
#define IMM(value) ((ZydisEncoderOperand){.type = ZYDIS_OPERAND_TYPE_IMMEDIATE, .imm.s = (value)})
#define REG(class, number) listing_make_register(class, number)
#define R32(number) REG(ZYDIS_REGCLASS_GPR32, number)
#define R64(number) REG(ZYDIS_REGCLASS_GPR64, number)
#define XMM(number) REG(ZYDIS_REGCLASS_XMM, number)
#define MASK(number) REG(ZYDIS_REGCLASS_MASK, number)
#define MMX(number) REG(ZYDIS_REGCLASS_MMX, number)
#define ST(number) REG(ZYDIS_REGCLASS_X87, number)

/* Appends the instruction that `request` describes. In the text, `hint` precedes its mnemonic. */
void listing_add_request(struct listing *listing, const ZydisEncoderRequest *request,
                         const char *hint);

/* Appends the instruction `mnemonic`. An element of zeros ends `operands`. */
void listing_add_instruction(struct listing *listing, ZydisMnemonic mnemonic,
                             const ZydisEncoderOperand *operands);

/* The same with the operands as arguments, as in ASSEMBLE(listing, XOR, R32(RAX), R32(RAX)). */
#define ASSEMBLE_AS(listing, mnemonic, ...)                                                        \
    listing_add_instruction(listing, mnemonic, (ZydisEncoderOperand[]){__VA_ARGS__, {}})
#define ASSEMBLE(listing, MNEMONIC, ...)                                                           \
    ASSEMBLE_AS(listing, ZYDIS_MNEMONIC_##MNEMONIC, __VA_ARGS__)

/* Appends a move of `value` to the general register `number`. It does not change the flags. */
void listing_load_immediate(struct listing *listing, unsigned number, uint64_t value);

/* Appends a store of `value` at `offset` from R14. It overwrites RAX. */
void listing_store_immediate(struct listing *listing, int64_t offset, uint64_t value);

/* Appends `count` `parts` in order. The text uses one .rept or .irp if the parts allow it. */
void listing_append_parts(struct listing *listing, const struct listing *parts, size_t count);
