/* The runtime's entry points on AArch64. */

#define CALLEE_SAVED_SIZE 96
#define CALLER_SAVED_SIZE 176

.macro function name, visibility=hidden
    .globl \name
    .\visibility \name
    .type \name, %function
\name:
.endm

.macro callee_saved move
    \move x19, x20, [sp, #0]
    \move x21, x22, [sp, #16]
    \move x23, x24, [sp, #32]
    \move x25, x26, [sp, #48]
    \move x27, x28, [sp, #64]
    \move x29, x30, [sp, #80]
.endm

/* Loads or stores X1 to X18 and X30 at 8 times their index. X30 has the index 19. */
.macro caller_saved move
    .irp n, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17, 18
    \move x\n, [sp, #8 * \n]
    .endr
    \move x30, [sp, #8 * 19]
.endm

    .bss
    .balign 8
harness_stack_pointer:
    .quad 0

    .text
    .balign 4
function bc_runtime_start, globl
    sub sp, sp, #CALLEE_SAVED_SIZE
    callee_saved stp
    mov x0, sp
    adrp x1, harness_stack_pointer
    str x0, [x1, :lo12:harness_stack_pointer]
    adrp x0, bc_runtime_state
    ldr x0, [x0, :lo12:bc_runtime_state] /* main_stack_top */
    mov sp, x0
    mov x29, #0
    bl runtime_start_libc

function runtime_leave_main_stack
    adrp x0, harness_stack_pointer
    ldr x0, [x0, :lo12:harness_stack_pointer]
    mov sp, x0
    callee_saved ldp
    add sp, sp, #CALLEE_SAVED_SIZE
    ret

/*
 * The target jumps to the entry in place of an `svc`, and keeps the return address, since only X0
 * may change. It recognizes the `svc` that precedes the entry as the request to return.
 */
return_from_system_call:
    svc #0
function bc_runtime_system_call_entry, globl
    sub sp, sp, #CALLER_SAVED_SIZE
    str x0, [sp]
    caller_saved str
    mrs x0, nzcv
    str x0, [sp, #8 * 20]
    mov x0, x8
    mov x1, sp
    bl runtime_dispatch_system_call
    ldr x1, [sp, #8 * 20]
    msr nzcv, x1
    caller_saved ldr
    add sp, sp, #CALLER_SAVED_SIZE
    b return_from_system_call

function runtime_get_thread_pointer
    mrs x0, tpidr_el0
    ret

function runtime_read_clock
    mrs x0, cntvct_el0
    ret
