bc_about "memory latency on one core, while all other cores of --cpus read at a swept rate"
bc_team loaded
bc_rank me
bc_param size, 256M
bc_param delay, 0,8,16,24,32,48,64,96,128,256,512,4K
bc_buffer memory, (size + 63) / 64 * 64
bc_work 64, byte

.include "../memory/pointer_chase.inc"
        link_lines "size + 63", 64, 6

// Each sample goes on where the last one stopped, and not over lines that it has just cached.
bc_init
        bc_set x2, position
        ldr x0, [x2]
        bc_set x1, me
        bc_set x3, memory
        bc_set x4, size
        add x4, x4, x3
        bc_set x5, delay

// An execution loads one line. Rank 0 follows its pointer. Every other rank moves to the next line
// without waiting for the load, and then spins for `delay` iterations.
bc_body
        cbnz x1, 1f
        ldr x0, [x0]
        b 3f
1:      ldr x6, [x0], 64
        cmp x0, x4
        csel x0, x3, x0, hs
        mov x7, x5
2:      subs x7, x7, 1
        b.pl 2b
3:

bc_finish
        str x0, [x2]
