/* Finds the call stack of an interrupted kernel from its registers. Allocates nothing. */
#pragma once

#include "bench/codegen/fixed_code.h"
#include "bench/debug/stack_frame.h"

#define STACK_MAX_DEPTH 128
/* Beyond STACK_MAX_DEPTH only the set of callers is kept. Unwinding stops at this depth. */
#define STACK_MAX_WALK 4096

struct unwinder {
    struct fixed_code fixed_code;
    const struct debug_info *debug_info;
    uint64_t address, size;        /* of the loaded code */
    const uint32_t *code_offsets;  /* for each of its bytes: the code offset + 1, or 0 */
    uint32_t body_start, body_end; /* the code offsets of STAGE_BODY */
    struct stack_memory memory;
    uint32_t program_size; /* from PROGRAM_ADDRESS to the end of its code; 0 if there is none */
};

struct call_stack {
    uint32_t code_offset;
    const struct debug_row *row;
    uint32_t functions[STACK_MAX_DEPTH]; /* the innermost first, inlined ones too */
    size_t depth;
    uint32_t outer_functions[STACK_MAX_DEPTH]; /* the distinct callers beyond STACK_MAX_DEPTH */
    size_t outer_count;
    bool is_complete; /* unwinding reached the kernel's body */
};

enum code_kind {
    CODE_BODY,
    CODE_FUNCTION, /* of the kernel, which the body or the set-up may have called */
    CODE_HARNESS,  /* including the other stages */
    CODE_OTHER,    /* an interrupt handler, or the operating system */
};

/* Returns what kind of code of `unwinder` is at `address`. */
enum code_kind unwind_classify_address(const struct unwinder *unwinder, uint64_t address);

/*
 * Returns the row of the body or the function at `address` and sets `*code_offset`, or returns
 * null.
 */
const struct debug_row *unwind_find_row(const struct unwinder *unwinder, uint64_t address,
                                        uint32_t *code_offset);

/*
 * Fills in `stack` from the registers in `state`. Returns false if the interrupted instruction is
 * outside the kernel.
 */
bool unwind_stack(const struct unwinder *unwinder, const struct interrupted_frame *state,
                  struct call_stack *stack);

/*
 * Fills in `stack` for the instruction at `pc`, which retired shortly before the interrupt with
 * `state`. Its callers are known only if its function is still on the stack. Returns false if `pc`
 * is outside the kernel.
 */
bool unwind_precise_stack(const struct unwinder *unwinder, const struct interrupted_frame *state,
                          uint64_t pc, struct call_stack *stack);
