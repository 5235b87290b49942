/*
 * The entry to the sandbox and every exit. It trusts no register or stack that a kernel can change.
 */
#include "arch/aarch64/bare/trampoline.h"

#define FRAME_SIZE 176
#define TCR_EPD0 0x80
#define SMSTOP 0xd503467f

#define SYNCHRONOUS 0
#define IRQ 1
#define ESR_EC_SHIFT 26
#define EC_SVC 0x15

    /*
     * The entries whose bits are set in `resumable` branch to `interrupt` with all registers
     * intact, and those in `callable` to `call`.
     */
    .macro vectors number, next, resumable, interrupt, callable=0, call
    .balign 2048
    .irp index, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15
    .balign 128
    .if (\resumable) >> \index & 1
    b \interrupt
    .elseif (\callable) >> \index & 1
    b \call
    .endif
    mov \number, #\index
    b \next
    .endr
    .endm

    /* Loads or stores every general register but x0, which points to a struct trampoline_frame. */
    .macro general_registers move
    .irp n, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17, 18, 19, 20, 21, 22, 23, \
        24, 25, 26, 27, 28, 29, 30
    \move x\n, [x0, #8 * \n]
    .endr
    .endm

    /* Loads or stores the callee-saved registers, and the pointer to the parameters. */
    .macro callee_saved move
    \move x19, x20, [sp, #0]
    \move x21, x22, [sp, #16]
    \move x23, x24, [sp, #32]
    \move x25, x26, [sp, #48]
    \move x27, x28, [sp, #64]
    \move x29, x30, [sp, #80]
    \move d8, d9, [sp, #96]
    \move d10, d11, [sp, #112]
    \move d12, d13, [sp, #128]
    \move d14, d15, [sp, #144]
    \move x18, x2, [sp, #160]
    .endm

    /*
     * Loads a struct regime from the parameters at x2. Walks of the lower half stop meanwhile, so
     * that no speculative one mixes two sets of tables.
     */
    .macro load_regime offset
    ldp x3, x4, [x2, #\offset]
    ldp x5, x6, [x2, #\offset + 16]
    ldp x7, x8, [x2, #\offset + 32]
    orr x9, x4, #TCR_EPD0
    msr tcr_el1, x9
    isb
    msr sctlr_el1, x3
    msr ttbr0_el1, x5
    msr mair_el1, x6
    msr vbar_el1, x7
    msr cpacr_el1, x8
    isb
    tlbi vmalle1
    dsb nsh
    msr tcr_el1, x4
    isb
    .endm

    .text
    .globl trampoline_start, trampoline_after_hvc, trampoline_halt
    .globl trampoline_el2_vectors, trampoline_run
    .hidden trampoline_start, trampoline_after_hvc, trampoline_halt
    .hidden trampoline_el2_vectors, trampoline_run

    .balign 4096
trampoline_start:
    vectors x0, trapped, 0x222, interrupted, 0x110, synchronous

    /*
     * An `svc` continues at the runtime's entry. The one just before that entry returns instead.
     * TPIDR_EL1 holds x0 temporarily.
     */
synchronous:
    msr tpidr_el1, x0
    mrs x0, esr_el1
    lsr w0, w0, #ESR_EC_SHIFT
    cmp w0, #EC_SVC
    mov x0, #SYNCHRONOUS
    b.ne trapped
    mov x0, #TRAMPOLINE_BASE
    ldr x0, [x0, #TRAMPOLINE_PARAMS + PARAMS_SYSTEM_CALL]
    cbz x0, trapped
    mov x0, #TRAMPOLINE_BASE
    str x1, [x0, #TRAMPOLINE_FRAME + 8]
    str x2, [x0, #TRAMPOLINE_FRAME + 16]
    ldr x1, [x0, #TRAMPOLINE_PARAMS + PARAMS_SYSTEM_CALL]
    mrs x2, elr_el1
    cmp x1, x2
    b.ne 1f
    ldr x1, [x0, #TRAMPOLINE_FRAME + FRAME_SYSTEM_CALL_RETURN]
1:  str x2, [x0, #TRAMPOLINE_FRAME + FRAME_SYSTEM_CALL_RETURN]
    msr elr_el1, x1
    ldr x1, [x0, #TRAMPOLINE_FRAME + 8]
    ldr x2, [x0, #TRAMPOLINE_FRAME + 16]
    mrs x0, tpidr_el1
    eret

    /* An interrupt leaves FAR undefined, so FAR can hold x0 temporarily. */
interrupted:
    msr far_el1, x0
    mov x0, #TRAMPOLINE_BASE
    add x0, x0, #TRAMPOLINE_FRAME
    general_registers str
    mrs x1, far_el1
    mov x2, sp
    str x1, [x0]
    str x2, [x0, #FRAME_SP]
    sub x2, x0, #TRAMPOLINE_FRAME - TRAMPOLINE_PARAMS
    ldr x19, [x2, #PARAMS_ON_INTERRUPT]
    cbz x19, 1f
    add x1, x0, #FRAME_REGIME
    .irp name, sctlr, tcr, ttbr0, mair, vbar, cpacr
    mrs x3, \name\()_el1
    str x3, [x1], #8
    .endr
    load_regime PARAMS_HARNESS
    ldr x3, [x2, #PARAMS_STACK]
    mov sp, x3
    mov x20, x0
    mov x1, x2
    blr x19
    tbz w0, #0, 2f
    mov x2, x20
    load_regime FRAME_REGIME
    mov x0, x20
    ldr x1, [x0, #FRAME_SP]
    mov sp, x1
    general_registers ldr
    ldr x0, [x0]
    eret
2:  ldp x29, x30, [x20, #FRAME_FP]
    ldr x1, [x20, #FRAME_SP]
    mov sp, x1
1:  mov x0, #IRQ

trapped:
    mov x28, sp
    mov x2, #TRAMPOLINE_BASE
    add x2, x2, #TRAMPOLINE_PARAMS
    ldr x3, [x2, #PARAMS_FROM_EL2]
    cbz x3, 1f
    hvc #0
trampoline_after_hvc:
1:  load_regime PARAMS_HARNESS
    ldp x3, x4, [x2, #PARAMS_STACK]
    mov sp, x3
    br x4

trampoline_halt:
    wfi
    b trampoline_halt

enter:
    load_regime PARAMS_KERNEL
    eret

    /* The rest runs at the address at which the firmware loaded it. */
    .balign 4096
trampoline_el2_vectors:
    vectors x1, returned, 0x200, interrupted_at_el2

    /* The stack is still trampoline_run's. */
interrupted_at_el2:
    str x0, [sp, #-FRAME_REGIME]!
    mov x0, sp
    general_registers str
    ldr x1, [sp, #FRAME_REGIME + FRAME_SIZE - 8]
    ldr x2, [x1, #PARAMS_ON_INTERRUPT]
    cbz x2, 1f
    blr x2
    tbz w0, #0, 1f
    mov x0, sp
    general_registers ldr
    ldr x0, [sp]
    add sp, sp, #FRAME_REGIME
    eret
1:  ldp x29, x30, [sp, #FRAME_FP]
    add sp, sp, #FRAME_REGIME
    mov x1, #IRQ
    b returned

trampoline_run:
    mov x2, x0
    sub sp, sp, #FRAME_SIZE
    callee_saved stp
    mov x3, sp
    adr x4, returned
    stp x3, x4, [x2, #PARAMS_STACK]
    ldr x3, [x2, #PARAMS_FROM_EL2]
    cbz x3, 1f
    eret
1:  mov x3, #TRAMPOLINE_BASE
    add x2, x3, #TRAMPOLINE_PARAMS
    add x3, x3, #enter - trampoline_start
    br x3

returned:
    ldr x2, [sp, #FRAME_SIZE - 8]
    stp x29, x30, [x2, #PARAMS_EXIT]
    str x28, [x2, #PARAMS_EXIT + 16]
    ldr x3, [x2, #PARAMS_HAS_SME]
    cbz x3, 1f
    .inst SMSTOP /* which clears the vector registers */
1:  callee_saved ldp
    add sp, sp, #FRAME_SIZE
    ret
