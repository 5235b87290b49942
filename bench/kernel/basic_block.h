/* What the compiler tells the target about a body that was lifted from a program (--block). */
#pragma once

#include "lib/base.h"

/*
 * A block's pages are mapped on demand, at any address from BLOCK_MIN_ADDRESS that the harness does
 * not use. Linux usually refuses lower ones. The ranges below lie under the code.
 */
#define BLOCK_MIN_ADDRESS (64 * KiB)
#define BLOCK_POINTERS_ADDRESS MiB       /* the values of registers and memory */
#define BLOCK_SYMBOLS_ADDRESS (64 * MiB) /* undefined symbols */
#define BLOCK_GLOBALS_ADDRESS (128 * MiB)
#define BLOCK_GLOBALS_SIZE (64 * MiB)
/* For the AArch64 instructions that reach only 1 MiB from the code. */
#define BLOCK_NEAR_ADDRESS (256 * MiB - 2 * BLOCK_NEAR_SIZE)
#define BLOCK_NEAR_SIZE (64 * KiB)

/* Returns a usable address with the alignment of `address`, for a variable outside the block. */
static inline uint64_t basic_block_get_global_address(uint64_t address)
{
    return BLOCK_GLOBALS_ADDRESS + address % BLOCK_GLOBALS_SIZE;
}

/* Each mask has a bit for each general register, by its number in the instruction set. */
struct basic_block {
    bool is_enabled;
    size_t base_register_mask;  /* the registers that are the base of a memory operand */
    size_t input_register_mask; /* those that the code may read before it writes them */
    size_t zero_register_mask;  /* those that must start as 0: the high half of a dividend */
    /* The body has a loop, or a repeated string instruction, whose count comes from a register. */
    bool consumes_registers;
    const char *changes; /* one line for each kind of change to the code, or null */
};
