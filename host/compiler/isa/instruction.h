/* What --block needs to know about one instruction, in the same terms for each instruction set. */
#pragma once

#include "arch/fixup.h"

enum instruction_kind {
    INSTRUCTION_OTHER,
    INSTRUCTION_UNKNOWN,   /* it does not decode, so its size is a guess */
    INSTRUCTION_TRUNCATED, /* the code ends inside it */
    INSTRUCTION_PADDING,   /* a NOP or a trap, which may fill the gap after a function */
    INSTRUCTION_BRANCH,    /* direct, with or without a condition */
    INSTRUCTION_INDIRECT_JUMP,
    INSTRUCTION_RETURN,
    INSTRUCTION_CALL,
    INSTRUCTION_INDIRECT_CALL,
    INSTRUCTION_SYSTEM_CALL,
    INSTRUCTION_RELATIVE_DATA, /* it accesses or computes an address relative to its own */
};

/* Each mask has a bit for each general register, by its number. */
struct instruction {
    enum instruction_kind kind;
    size_t size;

    /* The relative field of a direct branch or call, or of INSTRUCTION_RELATIVE_DATA. */
    enum fixup_kind field_kind;
    size_t field_offset; /* in the instruction */
    size_t field_bias;   /* the field is relative to this many bytes after its own start */
    int64_t distance;    /* from the start of the instruction to its target */
    size_t access_size;  /* in bytes; 0 if it only computes the address */

    uint32_t base_mask;        /* the bases of its memory operands */
    uint32_t read_mask;        /* it may use their values */
    uint32_t overwritten_mask; /* it replaces their values */
    uint32_t source_mask;      /* the register that it copies into those, perhaps with an offset */
    uint32_t zero_mask;        /* it may fault unless these start as 0 */
    uint32_t counter_mask;     /* it repeats until these are 0 */
};
