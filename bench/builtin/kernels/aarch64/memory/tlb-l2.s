bc_about "a chase round and round some 4 KiB pages, through at least 2,048 lines"
// Mapping so many pages is slow, and the step is too soft to repay a search.
bc_param pages, 256,384,512..2048+256,2560..5120+512,6144,7168
// Nine pages apart, no two can share a TLB entry. So many lines always miss the first cache, which
// would otherwise make a step of its own.
bc_buffer memory, pages * 9 * 4K, 4K, 4K

// Some cores start to miss before the TLB is full, and never miss every time.
bc_figure "L2 TLB", "entries", "climb(1 / 3)", "dtlb2.entries"
bc_confirm "L2 TLB", dtlb_walk

        .data
        .balign 8
position:
        .quad 0

// A generator of full period, less what it gives past the end, puts the lines in a jumbled order.
bc_once
        bc_set x0, memory
        bc_set x1, pages
        bc_set x9, 9 * 4096
        clz x8, x1
        mov x2, -1
        lsr x8, x2, x8
        bc_set x2, position
        bc_set x6, 1664525
        bc_set x7, 1013904223
        mov x3, x2
        mov x4, 0
        mov x10, 0                      // how many lines there are so far
        mov x11, 0                      // the same, when this round of the pages began
1:      madd x4, x4, x6, x7
        and x4, x4, x8
        cmp x4, x1
        b.hs 1b
        madd x5, x4, x9, x0
        add x12, x4, x11                // the line: this fills the sets of any cache evenly
        add x12, x4, x12, lsr 6
        bfi x5, x12, 6, 6
        str x5, [x3]
        mov x3, x5
        add x10, x10, 1
        cmp x4, 0
        csel x11, x10, x11, eq
        cmp x10, x1
        b.lo 1b
        cmp x10, 2048
        b.lo 1b
        ldr x5, [x2]
        str x5, [x3]

// A lap brings back what the harness has displaced.
bc_init
        bc_set x2, position
        ldr x0, [x2]
        bc_set x1, pages + 2048
1:      ldr x0, [x0]
        subs x1, x1, 1
        b.ne 1b

bc_body
        ldr x0, [x0]
