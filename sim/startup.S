/* Copied to a page below 1 MiB: takes a core from its start-up IPI into the hypervisor. */
    .intel_syntax noprefix
    .text
    .globl start_code, start_far, start_params, start_end

#define IA32_EFER 0xc0000080
/* The members of struct start_params. */
#define PARAMS 0x100
#define CR0 0
#define CR3 4
#define CR4 8
#define EFER 12
#define FAR 16
#define GDTR 22
#define ENTRY 32
#define STACKS 40

    .code16
    .balign 16
start_code:
    mov ax, cs
    mov ds, ax
    data32 lgdt [PARAMS + GDTR]
    mov eax, [PARAMS + CR4]
    mov cr4, eax
    mov eax, [PARAMS + CR3]
    mov cr3, eax
    mov ecx, IA32_EFER
    mov eax, [PARAMS + EFER]
    xor edx, edx
    wrmsr
    mov eax, [PARAMS + CR0]
    mov cr0, eax
    jmp fword ptr [PARAMS + FAR]

    .code64
start_far:
    xor eax, eax
    mov ss, eax
    inc eax
    cpuid
    shr ebx, 24 /* the APIC id */
    mov rax, [rip + 1f + STACKS]
    mov rsp, [rax + 8 * rbx]
    call [rip + 1f + ENTRY]

    .org start_code + PARAMS
start_params:
1:
start_end:
