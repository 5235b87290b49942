/* Enters the code under test by iretq, and leaves it on any exception or interrupt. */
    .intel_syntax noprefix
    .text

    .globl run_code
run_code:
    .irp register, rbx, rbp, r12, r13, r14, r15
    push \register
    .endr
    mov [rip + resume_rsp], rsp
    mov [rip + resume_ss], ss
    push rcx
    push rsi
    push 2
    push rdx
    push rdi
    .irp register, eax, ebx, ecx, edx, esi, edi, ebp, r8d, r9d, r10d, r11d, r12d, r13d, r14d, r15d
    xor \register, \register
    .endr
    iretq
resume:
    .irp register, r15, r14, r13, r12, rbp, rbx
    pop \register
    .endr
    ret

    .globl trap_stubs
    .balign 16
trap_stubs:
    .set vector, 0
    .rept 64
    push vector
    jmp trap
    .balign 16
    .set vector, vector + 1
    .endr

/* Every vector starts at the top of one 16-byte-aligned stack, so an error code shows in RSP. */
trap:
    pop qword ptr [rip + outcome]
    test rsp, 8
    jnz 1f
    add rsp, 8
1:  pop qword ptr [rip + outcome + 8]
    mov [rip + outcome + 16], rax
    mov [rip + outcome + 24], rbx
    mov [rip + outcome + 32], rcx
    mov [rip + outcome + 40], rdx
    /* Returns by iretq, which also unblocks NMIs. */
    push qword ptr [rip + resume_ss]
    push qword ptr [rip + resume_rsp]
    push 2
    mov eax, cs
    push rax
    lea rax, [rip + resume]
    push rax
    iretq

    .globl read_msr_handler
read_msr_handler:
    rdmsr
    iretq

    .data
    .globl outcome
outcome:
    .fill 6, 8
resume_rsp:
    .quad 0
resume_ss:
    .quad 0
