/*
 * Splits its loads 70/20/10 over three buffers, with uneven gaps between them. By the model's
 * default rules they hit L1, L2 and DRAM, and only `back_edge` is mispredicted.
 */
    .intel_syntax noprefix
    .text

    .globl _start
_start:
    lea rsi, [rip + l1_buffer]
    lea rdi, [rip + dram_buffer - 24]
    mov edx, 2
    mov ecx, 2000000

    .balign 128
l1_loads:
    .rept 7
    mov eax, [rsi]
    .endr
    .nops 5, 1
l2_loads:
    cmp dword ptr [rip + l2_buffer], 1000
    movd xmm0, [rip + l2_buffer]
    .nops 3, 1
dram_loads:
    add eax, [rdi + 8 * rdx + 8]
forward_jump:
    jmp loop_end

    .balign 64
loop_end:
    dec ecx
back_edge:
    jnz l1_loads
exit:
    mov eax, 231 /* exit_group */
    xor edi, edi
    syscall

    .bss
    .balign 256
l1_buffer:
    .skip 0x140
l2_buffer:
    .skip 0x180
dram_buffer:
    .skip 0x40

    .section .note.GNU-stack, "", @progbits
