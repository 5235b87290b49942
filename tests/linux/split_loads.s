# The loop of loads.S as a kernel. precise.bash names its lines.
bc_buffer l1_buffer, 4K
bc_buffer l2_buffer, 4K
bc_buffer dram_buffer, 4K
bc_body
    bc_set rsi, l1_buffer
    bc_set rdi, l2_buffer
    bc_set rdx, dram_buffer
    mov ecx, 2000
    bc_align 128
1:  mov eax, [rsi]; mov eax, [rsi]; mov eax, [rsi]; mov eax, [rsi]; mov eax, [rsi]; mov eax, [rsi]; mov eax, [rsi]
    nop; nop; nop
    mov eax, [rdi + 0x40]; mov eax, [rdi + 0x40]
    mov eax, [rdx + 0xc0]
    jmp 2f
    .nops 40
2:  dec ecx
    jnz 1b
