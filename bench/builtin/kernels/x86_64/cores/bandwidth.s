bc_about "reads a buffer on each of 1, 2, 3... of --cpus at once"
bc_team growing
bc_param size, 256M
bc_buffer bytes, (size + 255) / 256 * 256
bc_work (size + 255) / 256 * 256, byte

# Memory that was never written may all be one page of zeros.
bc_once
        bc_set rdi, bytes
        bc_set rcx, size
        mov al, 1
        rep stosb

bc_init
        bc_set rsi, bytes
        bc_set rdi, size
        add rdi, rsi

# One load brings in a whole line, and leaves the core room for the most misses at once.
bc_body
        mov rax, rsi
1:
.irp line, 0, 64, 128, 192
        mov rdx, [rax + \line]
.endr
        add rax, 256
        cmp rax, rdi
        jb 1b
