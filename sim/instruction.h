/* Decodes the memory accesses and the branch type of an x86-64 instruction. */
#pragma once

#include "sim/model/sampling.h"

#define MAX_INSTRUCTION_BYTES 15

/* The state before the instruction. */
struct decoder_input {
    const uint8_t *code; /* MAX_INSTRUCTION_BYTES, and as many again that may hold anything */
    uint64_t rip;
    const uint64_t *registers;                /* in the order of their encodings */
    uint64_t (*get_segment_base)(bool is_gs); /* of FS or GS */
};

struct decoded_instruction {
    struct sim_instruction instruction;
    uint64_t fallthrough;                     /* of a conditional jump */
    bool is_load_relative, is_store_relative; /* the address lacks the next instruction's */
    bool pushes_flags, loads_flags;
};

/* Decodes the instruction in `input`. Gathers and system instructions have no accesses. */
struct decoded_instruction instruction_decode(const struct decoder_input *input);

/* Completes `decoded` with `next_rip`, the value of RIP after the instruction has retired. */
void instruction_complete(struct decoded_instruction *decoded, uint64_t next_rip);
