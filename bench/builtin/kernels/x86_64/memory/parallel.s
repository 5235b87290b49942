bc_about "loads 2,048 flushed lines in a jumbled order, each waiting for the last or not"
bc_param chained, 0,1
# Too far apart for a prefetcher of neighbours, and in few enough pages that none needs a walk.
bc_buffer memory, 2048 * 2112
bc_work 2048, load
bc_single

# By Little's law.
bc_figure "Memory-level parallelism", "", "at(1) / at(0)"

bc_requires clflush

bc_init
        bc_set rsi, memory
        xor eax, eax
1:      clflush [rsi + rax]
        add eax, 2112
        cmp eax, 2048 * 2112
        jb 1b
        mfence
        xor eax, eax

# Line N is followed by line (1229 * N + 1) % 2048. They hold zeros.
bc_body
1:
.rept 16
        imul edx, eax, 2112
        mov edx, [rsi + rdx]
bc_repeat chained
        add eax, edx
bc_end
        imul eax, eax, 1229
        inc eax
        and eax, 2047
.endr
        jnz 1b
