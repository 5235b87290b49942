bc_about "memory latency on one core, while all other cores of --cpus read at a swept rate"
bc_team loaded
bc_rank me
bc_param size, 256M
bc_param delay, 0,8,16,24,32,48,64,96,128,256,512,4K
bc_buffer memory, (size + 63) / 64 * 64
bc_work 64, byte

.include "../memory/pointer_chase.inc"
        link_lines "size + 63", 64, 6

# Each sample goes on where the last one stopped, and not over lines that it has just cached.
bc_init
        mov rax, [rip + position]
        bc_set rbx, me
        bc_set rsi, memory
        bc_set rdi, size
        add rdi, rsi
        bc_set r8, delay

# An execution loads one line. Rank 0 follows its pointer. Every other rank moves to the next line
# without waiting for the load, and then spins for `delay` iterations.
bc_body
        test ebx, ebx
        jnz 1f
        mov rax, [rax]
        jmp 3f
1:      mov rdx, [rax]
        add rax, 64
        cmp rax, rdi
        cmovae rax, rsi
        mov rcx, r8
2:      dec rcx
        jns 2b
3:

bc_finish
        mov [rip + position], rax
