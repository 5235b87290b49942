/* Switches between the hypervisor and the guest. */
    .intel_syntax noprefix
    .text

#define VMCB_TSC_OFFSET 0x50
#define GUEST_VECTORS (14 * 8)

.macro read_tsc
    rdtsc
    shl rdx, 32
    or rax, rdx
.endm

/* Moves the general registers from or to the struct guest_registers at RAX. */
.macro guest_registers load
    .set member, 0
    .irp register, rbx, rcx, rdx, rsi, rdi, rbp, r8, r9, r10, r11, r12, r13, r14, r15
    .if \load
    mov \register, [rax + member]
    .else
    mov [rax + member], \register
    .endif
    .set member, member + 8
    .endr
.endm

/* No branch lies between the two rdtsc, so what this adds to the guest's time is a constant. */
    .globl svm_run
svm_run:
    .irp register, rbx, rbp, r12, r13, r14, r15, rsi, rdi
    push \register
    .endr
    fxrstor64 [rsi + GUEST_VECTORS]
    mov r8, rdx
    read_tsc
    push rax
    sub r8, rax
    mov [rdi + VMCB_TSC_OFFSET], r8
    mov rax, rsi
    guest_registers 1
    mov rax, [rsp + 8]
    vmrun rax
    mov rax, [rsp + 16]
    guest_registers 0
    fxsave64 [rax + GUEST_VECTORS]
    read_tsc
    sub rax, [rsp]
    add rsp, 24
    .irp register, r15, r14, r13, r12, rbp, rbx
    pop \register
    .endr
    ret

/* The guest exits before its first instruction, which lets the hypervisor time svm_run alone. */
    .globl guest_start
guest_start:
    cpuid
    sti
    call rdi
    ud2

/* UEFI's calling convention takes RCX and RDX, and 32 bytes of shadow space. */
    .globl call_efi_entry
call_efi_entry:
    lea rsp, [rcx - 32]
    mov rax, rdx
    mov rcx, rdi
    mov rdx, rsi
    call rax
    ud2

    .globl hypercall, hypercall_instruction
hypercall:
hypercall_instruction:
    vmmcall
    ret

    .globl host_nmi_handler
host_nmi_handler:
    mov byte ptr [rip + host_received_nmi], 1
    iretq

    .data
    .globl host_received_nmi
host_received_nmi:
    .byte 0
