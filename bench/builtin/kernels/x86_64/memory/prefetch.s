bc_about "a chase through 128 flushed lines at a fixed stride, or for 0 in a jumbled order"
bc_param stride, 0,64,256,512,1K,2K,4K,16K,64K,256K
bc_buffer memory, (128 * (stride + 4160) + 2M - 1) / 2M * 2M
bc_work 128, load
bc_single

# The longest of these strides at which prefetching saves a third of the wait.
bc_figure "Stride prefetcher (to 256K)", "byte", "256K if 1.5 * at(256K) < at(0) else 64K if 1.5 * at(64K) < at(0) else 16K if 1.5 * at(16K) < at(0) else 4K if 1.5 * at(4K) < at(0) else 2K if 1.5 * at(2K) < at(0) else 1K if 1.5 * at(1K) < at(0) else 512 if 1.5 * at(512) < at(0) else 256 if 1.5 * at(256) < at(0) else 64 if 1.5 * at(64) < at(0) else 0"

bc_requires clflush

# Line N is followed by line (N * R8 + 1) % 128.
bc_init
        bc_set rsi, memory
        bc_set rdi, stride
        mov r8d, 1
        test rdi, rdi
        jnz 1f
        mov edi, 4160
        mov r8d, 77
1:      mov rax, rsi
        mov ecx, 128
2:      clflush [rax]
        add rax, rdi
        dec ecx
        jnz 2b
        mfence
        xor eax, eax

# One instruction does all the loads, since prefetchers tell streams apart by it. It reads zeros.
bc_body
1:      mov rdx, rax
        imul rdx, rdi
        imul eax, r8d
        add eax, [rsi + rdx]
        inc eax
        and eax, 127
        jnz 1b
