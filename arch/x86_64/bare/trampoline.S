/*
 * The entry to the sandbox and every exit from it. A kernel may have changed any register, so this
 * code trusts only the read-only parameters. Every handler has its own stack from the TSS.
 */
#include "arch/x86_64/bare/trampoline.h"
#include "arch/x86_64/calls.h"

#define MAPPED(offset) [rip + base + (offset)]
#define PARAM(name) MAPPED(TRAMPOLINE_TABLES + PARAM_##name)
#define MSR_EFER 0xc0000080
#define MSR_FS_BASE 0xc0000100
#define MSR_X2APIC 0x800
#define APIC_EOI 0xb0
#define APIC_TIMER_INITIAL 0x380
#define RFLAGS_CLEAN 2
#define INVALID_OPCODE_VECTOR 6
#define SYSCALL_SIZE 2
#define FXSAVE_SIZE 512
#define MXCSR_DEFAULT 0x1f80

    .intel_syntax noprefix
    .text
    .globl trampoline_start, trampoline_stubs, trampoline_run, trampoline_nmi, trampoline_read_msr
    .globl trampoline_services_end, trampoline_sleep, trampoline_wake, load_code_segment
    .globl trampoline_invalid_opcode

.macro compare_clock_with_deadline
    rdtsc
    shl rdx, 32
    or rax, rdx
    cmp rax, PARAM(DEADLINE)
.endm

/* Writes a control register only if it differs: a write is slow, and exits to a hypervisor. */
.macro restore register, value:vararg
    mov rax, \register
    cmp rax, \value
    je 1f
    mov rax, \value
    mov \register, rax
1:
.endm

/* One physical line must never be cached under one memory type and used under another. */
.macro flush_aliases
    cmp qword ptr PARAM(FLUSH), 0
    je 1f
    mfence
    wbinvd
1:
.endm

/* Writes EAX, and changes ECX and EDX. */
.macro write_apic register
    cmp qword ptr PARAM(X2APIC), 0
    jne 1f
    mov MAPPED(TRAMPOLINE_APIC + \register), eax
    jmp 2f
1:  mov ecx, MSR_X2APIC + \register / 16
    xor edx, edx
    wrmsr
2:
.endm

    .balign 4096
base:
trampoline_start:
trampoline_stubs:
    .rept 256
    call trap
    .balign TRAP_STUB_SIZE
    .endr

trampoline_run:
    .irp register, rbx, rbp, r12, r13, r14, r15
    push \register
    .endr
    push rax
    stmxcsr [rsp]
    fnstcw [rsp + 4]
    mov [rdi + PARAM_HARNESS_RSP], rsp

    lea rsp, MAPPED(TRAMPOLINE_TRAP_STACK)
    push rcx
    push 0
    push RFLAGS_CLEAN
    push rdx
    push rsi
    mov rax, PARAM(SANDBOX_CR3)
    mov cr3, rax
    flush_aliases

    /* From the CR3 switch on, the watchdog ends the run. This check catches an earlier NMI. */
    xor r12d, r12d
    mov r13, rsi
    compare_clock_with_deadline
    jae leave_sandbox
    .irp register, eax, ebx, ecx, edx, esi, edi, ebp, r8d, r9d, r10d, r11d, r13d, r14d, r15d
    xor \register, \register
    .endr
    iretq

trap:
    mov r12, rsp
    mov r13, cr2
    mov rax, cr3
    cmp rax, PARAM(HARNESS_CR3)
    je crash
leave_sandbox:
    xor eax, eax
    mov dr7, rax
    restore cr0, PARAM(CR0)
    restore cr4, PARAM(CR4)
    /* Restored before the firmware's page tables, whose no-execute bits fault without EFER.NXE. */
    mov ecx, MSR_EFER
    rdmsr
    cmp eax, PARAM(EFER)
    je 2f
    mov eax, PARAM(EFER)
    wrmsr
2:  lgdt PARAM(GDTR)
    lidt PARAM(IDTR)
    flush_aliases
    mov rax, PARAM(HARNESS_CR3)
    mov cr3, rax

    mov eax, SELECTOR_DATA
    mov ss, eax
    mov rsp, PARAM(HARNESS_RSP)
    mov eax, SELECTOR_USER_DATA
    .irp register, ds, es, fs, gs
    mov \register, eax
    .endr
    push RFLAGS_CLEAN
    popfq
    fninit
    fldcw [rsp + 4]
    ldmxcsr [rsp]
    pop rax
    mov MAPPED(TRAMPOLINE_EXIT_RBP), rbp
    mov rax, r12
    mov rdx, r13
    .irp register, r15, r14, r13, r12, rbp, rbx
    pop \register
    .endr
    ret

/* Reports on the harness's own stack, which stays mapped when the trampoline is unmapped. */
crash:
    mov rdi, PARAM(CONTEXT)
    mov rsi, r12
    mov rsp, MAPPED(TRAMPOLINE_TRAP_STACK - 16)
    and rsp, -16
    call PARAM(ON_CRASH)

trampoline_nmi:
    push rax
    push rdx
    inc qword ptr MAPPED(TRAMPOLINE_NMI_COUNT)
    compare_clock_with_deadline
    jb before_deadline
    mov rax, cr3
    cmp rax, PARAM(HARNESS_CR3)
    je resume

    /* Leaves through iretq, since only that unblocks NMIs. */
    xor r12d, r12d
    mov r13, [rsp + 16]
    mov rax, rsp
    push SELECTOR_DATA
    push rax
    push RFLAGS_CLEAN
    push SELECTOR_CODE
    lea rax, [rip + leave_sandbox]
    push rax
    iretq

/* A counter overflow, or a watchdog source whose range is too short to reach the deadline. */
before_deadline:
    .irp register, rcx, rsi, rdi, r8, r9, r10, r11, rbx, rbp, r12
    push \register
    .endr
    mov ecx, PARAM(ENTRY_MSR)
    jrcxz 2f
    mov rax, PARAM(ENTRY_VALUE)
    mov rdx, rax
    shr rdx, 32
    wrmsr
2:  mov rsi, rbp
    mov rbx, cr3
    mov rbp, cr0
    mov r12, cr4
    /* A kernel's own IDT is not mapped in the harness. */
    sub rsp, 16
    sidt [rsp]
    lidt PARAM(IDTR)
    restore cr0, PARAM(CR0)
    restore cr4, PARAM(CR4)
    restore cr3, PARAM(HARNESS_CR3)
    sub rsp, FXSAVE_SIZE + 8
    fxsave64 [rsp]
    mov dword ptr [rsp + FXSAVE_SIZE], MXCSR_DEFAULT
    ldmxcsr [rsp + FXSAVE_SIZE]
    cld
    mov rdi, PARAM(CONTEXT)
    call PARAM(ON_EARLY_NMI)
    fxrstor64 [rsp]
    add rsp, FXSAVE_SIZE + 8
    restore cr3, rbx
    restore cr4, r12
    restore cr0, rbp
    lidt [rsp]
    add rsp, 16
    .irp register, r12, rbp, rbx, r11, r10, r9, r8, rdi, rsi, rcx
    pop \register
    .endr
resume:
    pop rdx
    pop rax
    iretq

trampoline_read_msr:
    cmp ecx, RDPMC_METRICS
    je reset_metrics
    rdmsr
    iretq

/* Intel's order: stop both with one write, clear the counter and then the metrics, start both. */
reset_metrics:
    mov ecx, IA32_PERF_GLOBAL_CTRL
    rdmsr
    push rax
    push rdx
    and edx, ~((GLOBAL_EN_FIXED_CTR3 | GLOBAL_EN_PERF_METRICS) >> 32)
    wrmsr
    xor eax, eax
    xor edx, edx
    mov ecx, IA32_FIXED_CTR0 + 3
    wrmsr
    mov ecx, MSR_PERF_METRICS
    wrmsr
    mov ecx, IA32_PERF_GLOBAL_CTRL
    pop rdx
    pop rax
    wrmsr
    iretq

/* Arms the APIC timer for one shot of 1 to 2^32 - 1 counts. */
trampoline_sleep:
    push rax
    push rcx
    push rdx
    mov rax, [rsp + 24]
    mov eax, [rax + SLEEP_OPERAND]
    imul rax, PARAM(WAKE_RATE)
    shr rax, WAKE_RATE_SHIFT
    inc rax
    mov ecx, 0xffffffff
    cmp rax, rcx
    cmova eax, ecx
    write_apic APIC_TIMER_INITIAL
    mov eax, WAKE_PRIORITY
    jmp set_priority
trampoline_services_end:

/*
 * With EFER.SCE clear, `syscall` raises #UD. As the instruction would, this puts the return address
 * in RCX. Its second byte is read only if the first is an escape, so that it is certainly mapped.
 */
trampoline_invalid_opcode:
    push rcx
    mov rcx, cr3
    cmp rcx, PARAM(SANDBOX_CR3)
    jne 2f
    mov rcx, [rsp + 8]
    cmp byte ptr [rcx], 0x0f
    jne 2f
    cmp byte ptr [rcx + 1], 0x05
    jne 2f
    add rcx, SYSCALL_SIZE
    cmp rax, LINUX_ARCH_PRCTL
    jne 1f
    cmp edi, LINUX_ARCH_SET_FS
    je set_thread_pointer
1:  mov r11, PARAM(SYSTEM_CALL)
    test r11, r11
    jz 2f
    add rsp, 8
    mov [rsp], r11
    iretq
2:  pop rcx
    jmp trampoline_stubs + INVALID_OPCODE_VECTOR * TRAP_STUB_SIZE

/* A return to ring 3 would clear a selector of ring 0, and perhaps its base. */
set_thread_pointer:
    mov [rsp + 8], rcx
    mov r11, rdx
    mov eax, SELECTOR_USER_DATA
    mov fs, eax
    mov ecx, MSR_FS_BASE
    mov eax, esi
    mov rdx, rsi
    shr rdx, 32
    wrmsr
    mov rdx, r11
    xor eax, eax
    pop rcx
    iretq

trampoline_wake:
    push rax
    push rcx
    push rdx
    xor eax, eax
    write_apic APIC_EOI
    mov eax, WAKE_PRIORITY + 1
set_priority:
    mov cr8, rax
    pop rdx
    pop rcx
    pop rax
    iretq

    /* The sandbox maps this whole page, so it holds nothing else. */
    .org base + 4096, 0xcc

load_code_segment:
    pop rax
    push rdi
    push rax
    retfq
