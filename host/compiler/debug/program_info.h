/* Generates the debug information of a hosted kernel's program, and disassembles its code. */
#pragma once

#include "host/compiler/debug/debug_info.h"

#include <gelf.h>

/*
 * Returns the serialized debug information of the program of the kernel of `state`, which was built
 * from `elf`. The `image` of `state` is that file.
 */
const char *debug_generate_program_info(struct debug_state *state, Elf *elf);

/* Adds a scope for each function symbol of `elf`, and assigns the program's code to them. */
void debug_read_symbols(struct debug_state *state, Elf *elf);

/* Adds the data symbols of `elf` to the `info` of `state`. */
void debug_add_program_symbols(struct debug_state *state, Elf *elf);

/*
 * Appends the disassembly of the user's own functions in the program of `kernel` to `out`: the body
 * and what it calls, and then the others.
 */
void debug_format_program(const struct kernel *kernel, struct text *out);

/* Reads the instructions of a program in order. The caller sets the members up to `end`. */
struct disassembler {
    const struct isa *isa;
    const struct program *program;
    const struct debug_info *info;
    uint32_t start, end; /* code offsets in one segment; a function begins at `start` */

    struct debug_row row; /* the current instruction; `text` is valid until the next */
    const uint8_t *bytes; /* of that instruction */
    uint32_t function_start;
    uint32_t target; /* the other function that it calls or jumps to, or DEBUG_NONE */
    struct text text;
    const struct debug_row *range; /* the row of `info` that contains it */
    uint32_t chunk_start;
};

/*
 * Advances `disassembler` to the first or next instruction, in whose text the target of a branch is
 * a function's name or an offset in its own function. At the end, frees its text and returns false.
 */
bool disassembler_read_instruction(struct disassembler *disassembler);
