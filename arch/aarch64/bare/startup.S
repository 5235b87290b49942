/* The entry point of a secondary CPU. X0 points to its struct secondary_cpu. */

    .macro enable_mmu level, traps, flush
    msr mair_\level, x2
    msr tcr_\level, x3
    msr ttbr0_\level, x4
    msr vbar_\level, x6
    msr \traps, x7
    isb
    tlbi \flush
    ic iallu
    dsb nsh
    isb
    msr sctlr_\level, x5
    isb
    b smp_enter_secondary
    .endm

    .text
    .balign 4
    .globl smp_startup, smp_startup_end
    .hidden smp_startup, smp_startup_end
smp_startup:
    ldp x1, x2, [x0]
    ldp x3, x4, [x0, #16]
    ldp x5, x6, [x0, #32]
    ldp x7, x8, [x0, #48]
    msr spsel, #1
    mov sp, x8
    mrs x9, CurrentEL
    tbz x9, #3, 1f
    /* E2H decides the layout of the rest. */
    msr hcr_el2, x1
    isb
    enable_mmu el2, cptr_el2, alle2
1:  enable_mmu el1, cpacr_el1, vmalle1
smp_startup_end:
