// Switches between the stack of the stages and that of main(), where the benchmark function runs.
// Only runner.cc includes this. The floating-point control state belongs to each side, since the
// harness resets it before every block.
#pragma once

#include <stdint.h>

// Saves the caller as the other side, and calls bc_runtime_yield(). The first switch returns here.
extern "C" void bc_gbench_suspend_main();

// Resumes the other side, whose own call returns `value`.
extern "C" int64_t bc_gbench_switch(int64_t value);

// bc_gbench_wait_for_slice() without the attribute `const`. Switches until it receives a value that
// is not negative. For an empty slice, NOPs replace the instructions that return to the loop and
// call again, so that those cancel too.
extern "C" int64_t bc_gbench_wait();

#ifdef __x86_64__
__asm__(R"(
    .pushsection .text.bc_gbench_switch, "ax"
    .local bc_gbench_other_stack
    .comm bc_gbench_other_stack, 8, 8
    .macro bc_gbench_save
    .irp register, rbp, rbx, r12, r13, r14, r15, rax
    push %\register
    .endr
    stmxcsr (%rsp)
    fnstcw 4(%rsp)
    mov bc_gbench_other_stack(%rip), %rax
    mov %rsp, bc_gbench_other_stack(%rip)
    .endm

    .globl bc_gbench_suspend_main, bc_gbench_switch, bc_gbench_wait, bc_gbench_wait_for_slice
bc_gbench_suspend_main:
    bc_gbench_save
    call bc_runtime_yield

bc_gbench_switch:
    bc_gbench_save
    mov %rax, %rsp
    ldmxcsr (%rsp)
    fldcw 4(%rsp)
    .irp register, rax, r15, r14, r13, r12, rbx, rbp
    pop %\register
    .endr
    mov %rdi, %rax
    ret

1:  nop; nop; nop; nop
bc_gbench_wait_for_slice:
bc_gbench_wait:
    call bc_gbench_switch
    test %rax, %rax
    js 1b
    ret
    .popsection
)");

// Returns the time in nanoseconds, to within a small factor.
inline double read_approximate_clock()
{
    constexpr double TYPICAL_TICKS_PER_NANOSECOND = 2.5;
    return double(__builtin_ia32_rdtsc()) / TYPICAL_TICKS_PER_NANOSECOND;
}
#else
__asm__(R"(
    .pushsection .text.bc_gbench_switch, "ax"
    .balign 4
    .local bc_gbench_other_stack
    .comm bc_gbench_other_stack, 8, 8
    .macro bc_gbench_transfer operation
    \operation x19, x20, [sp]
    \operation x21, x22, [sp, 16]
    \operation x23, x24, [sp, 32]
    \operation x25, x26, [sp, 48]
    \operation x27, x28, [sp, 64]
    \operation x29, x30, [sp, 80]
    \operation d8, d9, [sp, 96]
    \operation d10, d11, [sp, 112]
    \operation d12, d13, [sp, 128]
    \operation d14, d15, [sp, 144]
    \operation x9, x10, [sp, 160]
    .endm
    .macro bc_gbench_save
    sub sp, sp, 176
    mrs x9, fpcr
    bc_gbench_transfer stp
    adrp x11, bc_gbench_other_stack
    ldr x12, [x11, :lo12:bc_gbench_other_stack]
    mov x13, sp
    str x13, [x11, :lo12:bc_gbench_other_stack]
    .endm

    .globl bc_gbench_suspend_main, bc_gbench_switch, bc_gbench_wait, bc_gbench_wait_for_slice
bc_gbench_suspend_main:
    bc_gbench_save
    bl bc_runtime_yield

bc_gbench_switch:
    bc_gbench_save
    mov sp, x12
    bc_gbench_transfer ldp
    msr fpcr, x9
    add sp, sp, 176
    ret

1:  nop; nop; nop
bc_gbench_wait_for_slice:
bc_gbench_wait:
    mov x10, x30
    bl bc_gbench_switch
    mov x30, x10
    tbnz x0, 63, 1b
    ret
    .popsection
)");

// Returns the time in nanoseconds.
inline double read_approximate_clock()
{
    uint64_t ticks, frequency;
    __asm__ __volatile__("mrs %0, cntvct_el0; mrs %1, cntfrq_el0" : "=r"(ticks), "=r"(frequency));
    return double(ticks) * 1e9 / double(frequency ? frequency : 1'000'000'000);
}
#endif
