/* Takes a thread from its start-up IPI, in real mode, to a C function in long mode. */
#include "arch/x86_64/bare/startup.h"

#define LOW(name) [STARTUP_PARAMS + STARTUP_##name]
#define FAR(name) [rip + base + STARTUP_PARAMS + STARTUP_##name]
#define MSR_EFER 0xc0000080
#define CR0_CD_NW 0x60000000

    .intel_syntax noprefix
    .text
    .globl startup_code, startup_long_mode, startup_gdt, startup_end, ignore_interrupt

    .code16
    .balign 16
base:
startup_code:
    cli
    mov ax, cs
    mov ds, ax
    cmp dword ptr LOW(HALT), 0
    jne halt_in_real_mode
    data32 lgdt LOW(GDTR)
    mov eax, LOW(CR4)
    mov cr4, eax
    mov eax, LOW(LOW_CR3)
    mov cr3, eax
    mov ecx, MSR_EFER
    rdmsr
    or eax, LOW(EFER)
    wrmsr
    mov eax, LOW(CR0)
    mov cr0, eax
    jmp fword ptr LOW(JUMP)

/* A thread left waiting for a start-up IPI would not answer SMIs, which wait for every thread. */
halt_in_real_mode:
    mov eax, cr0
    and eax, ~CR0_CD_NW
    mov cr0, eax
    lock inc dword ptr LOW(ARRIVED)
1:  hlt
    jmp 1b

    .code64
startup_long_mode:
    mov eax, STARTUP_SELECTOR_DATA
    mov ss, eax
    mov ds, eax
    mov es, eax
    mov eax, 1
    lock xadd FAR(ARRIVED), eax
    inc eax
    imul rsp, rax, STARTUP_STACK_SIZE
    add rsp, FAR(STACKS)
    mov rdi, FAR(CONTEXT)
    mov rsi, FAR(ENTRY)
    mov rdx, FAR(CR3)
    jmp [rip + 2f]
    .balign 8
startup_gdt:
2:  .quad 0 /* the null descriptor is never read, so it holds &startup_enter_c */
    .quad 0x00af9b000000ffff
    .quad 0x00cf93000000ffff
startup_end:

    .globl startup_enter_c
/* The firmware's page tables may map the low page non-executable, so they are loaded here. */
startup_enter_c:
    mov cr3, rdx
    fninit
    call rsi

ignore_interrupt:
    iretq
