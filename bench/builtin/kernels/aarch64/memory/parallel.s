bc_about "loads 2,048 flushed lines in a jumbled order, each waiting for the last or not"
bc_param chained, 0,1
// Too far apart for a prefetcher of neighbours, and in few enough pages that none needs a walk.
bc_buffer memory, 2048 * 2112
bc_work 2048, load
bc_single

// By Little's law.
bc_figure "Memory-level parallelism", "", "at(1) / at(0)"

bc_init
        bc_set x0, memory
        mov x1, 2112
        mov x2, x0
        mov x3, 2048
1:      dc civac, x2
        add x2, x2, x1
        subs x3, x3, 1
        b.ne 1b
        dsb sy
        mov x4, 1229
        mov x5, 1

// Line N is followed by line (1229 * N + 1) % 2048. They hold zeros.
bc_body
1:
.rept 16
        mul x2, x3, x1
        ldr x2, [x0, x2]
bc_repeat chained
        add x3, x3, x2
bc_end
        madd x3, x3, x4, x5
        and x3, x3, 2047
.endr
        cbnz x3, 1b
