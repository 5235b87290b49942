/* The runtime's entry points on x86-64. */

#define RED_ZONE_SIZE 128

    .intel_syntax noprefix

.macro function name, visibility=hidden
    .globl \name
    .\visibility \name
    .type \name, @function
\name:
.endm

    .bss
    .balign 8
harness_stack_pointer:
    .quad 0

    .text
function bc_runtime_start, globl
    .irp register, rbx, rbp, r12, r13, r14, r15
    push \register
    .endr
    mov [rip + harness_stack_pointer], rsp
    mov rsp, [rip + bc_runtime_state] /* main_stack_top */
    xor ebp, ebp
    call runtime_start_libc

function runtime_leave_main_stack
    mov rsp, [rip + harness_stack_pointer]
    .irp register, r15, r14, r13, r12, rbp, rbx
    pop \register
    .endr
    ret

/*
 * The target jumps here in place of a `syscall`, with the address of the next instruction in RCX.
 * Only RAX, RCX and R11 may change. The last six pushes form the array of arguments.
 */
function bc_runtime_system_call_entry, globl
    lea rsp, [rsp - RED_ZONE_SIZE]
    pushfq
    .irp register, rcx, rbx, r9, r8, r10, rdx, rsi, rdi
    push \register
    .endr
    mov rbx, rsp
    and rsp, -16
    cld
    mov rdi, rax
    mov rsi, rbx
    call runtime_dispatch_system_call
    mov rsp, rbx
    .irp register, rdi, rsi, rdx, r10, r8, r9, rbx, rcx
    pop \register
    .endr
    popfq
    lea rsp, [rsp + RED_ZONE_SIZE]
    jmp rcx

/* The ABI makes the first word of the thread control block point to itself. */
function runtime_get_thread_pointer
    mov rax, fs:0
    ret

function runtime_read_clock
    rdtsc
    shl rdx, 32
    or rax, rdx
    ret
