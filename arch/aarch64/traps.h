/* Decodes AArch64 exceptions. */
#pragma once

#include "arch/run_exit.h"

/* In the order of a vector table. */
enum { TRAP_SYNCHRONOUS, TRAP_IRQ, TRAP_FIQ, TRAP_SERROR, TRAP_KINDS };

/* A TRAP_ kind, and the values of ESR, ELR and FAR. */
struct trap {
    uint64_t kind, syndrome, pc, address;
    uint64_t sp, fp, lr; /* of the code that trapped */
};

/* Returns the name, instruction address and fault address of `trap`. */
struct run_exit trap_decode(const struct trap *trap);
