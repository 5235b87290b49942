/*
 * The trampoline enters a kernel and returns from it. It is a page of code and a page of
 * parameters, both read-only, in the upper half of the address space, which stays mapped while the
 * lower half is switched. This layout is shared with trampoline.S.
 */
#pragma once

#define TRAMPOLINE_BASE 0xffffffffffe00000
#define TRAMPOLINE_PARAMS 0x1000
/* Writable: a struct trampoline_frame, which holds only the kernel's own state. */
#define TRAMPOLINE_FRAME 0x2000

/* Offsets in struct trampoline_params. */
#define PARAMS_KERNEL 0
#define PARAMS_HARNESS 48
#define PARAMS_STACK 96
#define PARAMS_RETURN 104
#define PARAMS_FROM_EL2 112
#define PARAMS_HAS_SME 120
#define PARAMS_HAS_SVE 128
#define PARAMS_ON_INTERRUPT 136
#define PARAMS_CONTEXT 144
#define PARAMS_SYSTEM_CALL 152
#define PARAMS_EXIT 160

/* Offsets in struct trampoline_frame. */
#define FRAME_FP 232
#define FRAME_SP 248
#define FRAME_REGIME 256
#define FRAME_SYSTEM_CALL_RETURN 304

#ifndef __ASSEMBLER__
#include "lib/base.h"

/* A translation regime: the EL1 registers without which the harness cannot execute. */
struct regime {
    uint64_t sctlr, tcr, ttbr0, mair, vbar, cpacr;
};

struct trampoline_params {
    struct regime kernel, harness;
    uint64_t stack, return_address;
    uint64_t from_el2, has_sme, has_sve;
    uint64_t on_interrupt; /* trampoline_interrupt, or 0 if an interrupt ends the run */
    void *context;
    uint64_t system_call_address; /* where `svc` continues; with 0 it ends the run */
    /* The kernel's, at the end of the last run. `exit_sp` is SP_EL1, if the harness is at EL1. */
    uint64_t exit_fp, exit_lr, exit_sp;
};

/* An interrupted kernel. `sp` and `regime` are saved only if the harness is at EL1. */
struct trampoline_frame {
    uint64_t x[31], sp;
    struct regime regime;
    uint64_t system_call_return; /* the address after the `svc` that the runtime is serving */
};

#define CHECK_PARAM(field, offset)                                                                 \
    static_assert(offsetof(struct trampoline_params, field) == (offset))
CHECK_PARAM(harness, PARAMS_HARNESS);
CHECK_PARAM(stack, PARAMS_STACK);
CHECK_PARAM(return_address, PARAMS_RETURN);
CHECK_PARAM(from_el2, PARAMS_FROM_EL2);
CHECK_PARAM(has_sme, PARAMS_HAS_SME);
CHECK_PARAM(has_sve, PARAMS_HAS_SVE);
CHECK_PARAM(on_interrupt, PARAMS_ON_INTERRUPT);
CHECK_PARAM(context, PARAMS_CONTEXT);
CHECK_PARAM(system_call_address, PARAMS_SYSTEM_CALL);
static_assert(offsetof(struct trampoline_frame, system_call_return) == FRAME_SYSTEM_CALL_RETURN);
CHECK_PARAM(exit_fp, PARAMS_EXIT);
static_assert(offsetof(struct trampoline_frame, x[29]) == FRAME_FP);
static_assert(offsetof(struct trampoline_frame, sp) == FRAME_SP);
static_assert(offsetof(struct trampoline_frame, regime) == FRAME_REGIME);

/* Saves the vector registers, and calls trampoline_handle_interrupt(). */
extern const char trampoline_interrupt[];

/*
 * Passes the interrupt of `frame` to the overflow handler of `context`, a struct thread. Returns
 * true to resume the kernel, or false if its deadline has passed.
 */
bool trampoline_handle_interrupt(const struct trampoline_frame *frame, void *context);

/* Which of the 16 entries of each level's vector table was taken. */
struct trampoline_exit {
    uint64_t el1_vector, el2_vector;
};

/* Executes `eret` to the current ELR and SPSR with `params`, and returns at the next exception. */
struct trampoline_exit trampoline_run(struct trampoline_params *params);

/*
 * The page starts with the EL1 vectors. Under EL2 they end with the hvc that precedes
 * trampoline_after_hvc.
 */
extern const char trampoline_start[], trampoline_after_hvc[], trampoline_halt[],
    trampoline_el2_vectors[];

/* Returns the address of `label` in the trampoline's mapping. */
static inline uint64_t trampoline_get_address(const char *label)
{
    return TRAMPOLINE_BASE + ((uintptr_t)label - (uintptr_t)trampoline_start);
}
#endif
