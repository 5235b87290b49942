/*
 * The interpreter that `barecount cache` runs: it follows a linked list of loads and flushes. It
 * touches no other memory, so the placement of the list decides which cache sets it disturbs.
 */
#pragma once

#include "arch/emit.h"

enum access_opcode {
    OPCODE_LOAD,
    OPCODE_MEASURE, /* a load between two readings of the probe */
    OPCODE_FLUSH,
    OPCODE_BARRIER, /* waits for earlier flushes */
    OPCODE_STOP,
    OPCODE_COUNT,
};

/* An element of the list, at an address below 2 GiB. */
struct access_node {
    uint64_t address;
    uint32_t next;    /* the address of the next node */
    uint32_t handler; /* its address; OPCODE_MEASURE replaces it with the probe's increase */
};

/*
 * Appends the interpreter to `code`, and stores the address of each opcode's handler in `handlers`.
 * It starts with the node at `first_node`. `probe` is the clock or a counter. Each handler begins
 * with a fence, so that no load is reordered or speculative. That of OPCODE_STOP is only a trap.
 */
void emit_access_loop(struct code *code, const struct probe *probe, uint32_t first_node,
                      uint32_t handlers[OPCODE_COUNT]);
