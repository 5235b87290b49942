/* Instructions that may fault. Each function takes (index, pointer to the value). */
    .intel_syntax noprefix
    .text
    .globl guarded_rdmsr, guarded_wrmsr, guarded_xsetbv, guard_on_gp, guard_on_ud

guarded_rdmsr:
    mov ecx, edi
    rdmsr
    mov [rsi], eax
    mov [rsi + 4], edx
    mov eax, 1
    ret

.macro guarded_write instruction
guarded_\instruction:
    mov ecx, edi
    mov eax, [rsi]
    mov edx, [rsi + 4]
    \instruction
    mov eax, 1
    ret
.endm
    guarded_write wrmsr
    guarded_write xsetbv

guard_on_gp:
    pop rax /* the error code */
guard_on_ud:
    lea rax, [rip + faulted]
    mov [rsp], rax
    iretq
faulted:
    xor eax, eax
    ret
