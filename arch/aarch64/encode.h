/* Instruction encoders for the AArch64 emit files, whose scratch registers are X15 to X17. */
#pragma once

#include "arch/emit.h"

enum { X0, X1, X15 = 15, X16, X17, X27 = 27, X28, X29, XZR = 31, SP = 31 };

#define ADD_IMMEDIATE 0x91000000
#define SUB_IMMEDIATE 0xd1000000
#define ADD_REGISTER 0x8b000000
#define SUB_REGISTER 0xcb000000
#define ADD_EXTENDED 0x8b206000
#define SUB_EXTENDED 0xcb206000
#define ORR 0xaa000000
#define EOR 0xca000000
#define MOVZ 0xd2800000
#define MOVK 0xf2800000
#define STR 0xf9000000
#define LDR 0xf9400000
#define STR_INDEXED 0xf8207800 /* the index register is scaled by 8 */
#define STR_POST_INDEX 0xf8000400
#define LDR_POST_INDEX 0xf8400400
#define STR_Q 0x3d800000
#define STR_Z 0xe5804000
#define STR_P 0xe5800000
#define LDR_Q 0x3dc00000
#define LDR_Z 0x85804000
#define LDR_P 0x85800000
#define SETFFR 0x252c9000
#define SMSTOP 0xd503467f
#define B 0x14000000
#define BL 0x94000000
#define CBZ 0xb4000000
#define MSR 0xd5000000
#define MRS 0xd5200000
#define DC_CIVAC 0xd50b7e20
#define DSB_LD 0xd5033d9f
#define DSB_SY 0xd5033f9f
#define ISB 0xd5033fdf
#define NOP 0xd503201f
#define UDF 0

#define SYSTEM_REGISTER(crn, crm, op2) (3 << 14 | 3 << 11 | (crn) << 7 | (crm) << 3 | (op2))
#define NZCV SYSTEM_REGISTER(4, 2, 0)
#define FPCR SYSTEM_REGISTER(4, 4, 0)
#define FPSR SYSTEM_REGISTER(4, 4, 1)
#define PMCCNTR SYSTEM_REGISTER(9, 13, 0)
#define TPIDR SYSTEM_REGISTER(13, 0, 2)
#define CNTVCT SYSTEM_REGISTER(14, 0, 2)
#define PMEVCNTR0 SYSTEM_REGISTER(14, 8, 0)

static inline void put_word(struct code *code, uint64_t word)
{
    text_append(&code->bytes, &word, 4);
}

/* Appends an instruction of the common layout: Rt or Rd, Rn, and an immediate from bit 10. */
static inline void put_op(struct code *code, uint32_t opcode, int target, int base,
                          uint64_t immediate)
{
    put_word(code, opcode | immediate << 10 | (unsigned)base << 5 | (unsigned)target);
}

static inline void put_sysreg(struct code *code, uint32_t opcode, uint64_t name, int reg)
{
    put_word(code, opcode | (name & 0xffff) << 5 | (unsigned)reg);
}

static inline void put_immediate(struct code *code, int reg, uint64_t value)
{
    for (unsigned part = 0; part < (value > UINT32_MAX ? 4 : 2); part++)
        put_word(code, (part ? MOVK : MOVZ) | part << 21 | (value >> 16 * part & 0xffff) << 5 |
                           (unsigned)reg);
}

/* Loads or stores `reg` at `slot`, whose address stays in X17. */
static inline void put_slot_access(struct code *code, uint32_t opcode, int reg, uint64_t slot)
{
    put_immediate(code, X17, slot);
    put_op(code, opcode, reg, X17, 0);
}

static inline void put_skip_if_zero(struct code *code, int reg, unsigned instructions)
{
    put_word(code, CBZ | (instructions + 1) << 5 | (unsigned)reg);
}
