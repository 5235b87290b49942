/* Calls C in the middle of a kernel. The harness uses no predicate register, and no tile. */
#include "arch/aarch64/bare/trampoline.h"

#define SVCR s3_3_c4_c2_2
#define SVCR_SM 0
#define VECTORS 32
#define LONGEST_VECTOR 256

    .arch armv8.2-a+sve

    /* A write to a NEON register clears the rest of the SVE register. x19 holds the parameters. */
    .macro vector_registers move
    ldr x2, [x19, #PARAMS_HAS_SVE]
    .irp n, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17, 18, 19, 20, 21, 22, 23, \
        24, 25, 26, 27, 28, 29, 30, 31
    cbz x2, 1f
    \move z\n, [sp, #\n, mul vl]
    b 2f
1:  \move q\n, [sp, #16 * \n]
2:
    .endr
    .endm

    .text
    .globl trampoline_interrupt
    .hidden trampoline_interrupt

    /* x0 points to a struct trampoline_frame, and x1 to the parameters. */
trampoline_interrupt:
    ldr x2, [x1, #PARAMS_HAS_SME]
    cbz x2, 1f
    mrs x2, SVCR
    tbz x2, #SVCR_SM, 1f
    mov w0, #0 /* C cannot run in streaming mode */
    ret
1:  stp x19, x30, [sp, #-32]!
    mrs x2, fpcr
    mrs x3, fpsr
    stp x2, x3, [sp, #16]
    msr fpcr, xzr
    mov x19, x1
    sub sp, sp, #VECTORS * LONGEST_VECTOR
    vector_registers str
    ldr x1, [x19, #PARAMS_CONTEXT]
    bl trampoline_handle_interrupt
    vector_registers ldr
    add sp, sp, #VECTORS * LONGEST_VECTOR
    ldp x2, x3, [sp, #16]
    msr fpcr, x2
    msr fpsr, x3
    ldp x19, x30, [sp], #32
    ret
