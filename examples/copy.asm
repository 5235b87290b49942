; NASM, with parameters and buffers: barecount run examples/copy.asm
bc_about "rep movsb between two buffers"
bc_param size, 64..16K*4
bc_buffer source, size
bc_buffer target, size
bc_work size, byte

bc_once
        bc_set rdi, source
        mov ecx, size
        mov al, 0x5a
        rep stosb

bc_body
        bc_set rsi, source
        bc_set rdi, target
        mov ecx, size
        rep movsb

; The last byte must have arrived. RAX is 0 if all is well.
bc_check
        bc_set rdi, target
        movzx eax, byte [rdi + size - 1]
        sub eax, 0x5a
