/* Decodes x86-64 exceptions. */
#pragma once

#include "arch/run_exit.h"

enum {
    VECTOR_NMI = 2,
    VECTOR_BP = 3,
    VECTOR_UD = 6,
    VECTOR_GP = 13,
    VECTOR_PF = 14,
    VECTOR_MC = 18,
    VECTOR_FIRST_INTERRUPT = 32,
    VECTOR_COUNT = 256,
};

/* The length of `int n`. */
#define INT_N_SIZE 2

struct trap {
    unsigned vector;
    bool has_error_code;
    uint64_t error_code, rip, cr2;
    bool is_external; /* the interrupt controller delivered it */
    uint64_t rsp, rbp;
};

/* Returns whether the exception `vector` pushes an error code. */
bool trap_has_error_code(unsigned vector);

/* Returns the name, instruction address and fault address of `trap`. */
struct run_exit trap_decode(const struct trap *trap);
