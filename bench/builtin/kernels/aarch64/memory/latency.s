bc_about "a chase through the 64-byte lines of a buffer, in random order"
bc_param size, 4K..256M?1K
// Whole large pages, so that a cache which is indexed by physical address fills evenly.
bc_buffer lines, (size + 2M - 1) / 2M * 2M

// Missing the first TLB costs less than this, and missing a cache more.
bc_rise 70
bc_figure "L1D size", "byte", "step(1)", "l1d.size"
bc_figure "L1D latency", "cycles", "level(1)"
bc_figure "L2 size", "byte", "step(2)", "l2.size"
bc_figure "L2 latency", "cycles", "level(2)"
bc_figure "L3 size", "byte", "step(3)", "l3.size"
bc_figure "L3 latency", "cycles", "level(3)"
bc_figure "Memory latency", "ns", "at(256M) / hz * 1e9 if claim('llc.size') <= 128M or rises() >= 3 else unknown('the last cache may hold the whole buffer')"
bc_confirm "L1D size", l1d_cache_refill
bc_confirm "L2 size", l2d_cache_refill
bc_confirm "L3 size", ll_cache_miss_rd
bc_confirm "L3 size", l3d_cache_refill

        .data
        .balign 8
position:
        .quad 0

// X5 becomes the address of line number X3 in the order of the chase, or X4 if there is none.
// Each step is one-to-one on the numbers that fit the mask, so every line comes once.
.macro line_in_order
        mov x5, x3
.irp factor, x10, x11
        mul x5, x5, \factor
        and x5, x5, x8
        lsr x6, x5, x7
        eor x5, x5, x6
.endr
        add x5, x0, x5, lsl 6
        cmp x5, x9
        csel x5, x4, x5, hi
.endm

// An order that is computed needs no load to wait for another, so a lap is many times faster than
// the chase. The laps leave in each cache what a long chase would.
bc_once
        bc_set x0, lines
        bc_set x1, size
        bc_set x2, position
        bc_set x10, 0x2545f491
        bc_set x11, 0x5bd1e995
        str x0, [x2]
        add x9, x0, x1
        sub x9, x9, 64                  // the last line
        sub x7, x1, 1
        lsr x7, x7, 6
        orr x7, x7, 1
        clz x7, x7
        mov x8, -1
        lsr x8, x8, x7                  // the mask
        eor x7, x7, 63
        lsr x7, x7, 1
        add x7, x7, 1
        mov x3, 0
        mov x4, x0
1:      line_in_order
        str x5, [x4]
        mov x4, x5
        add x3, x3, 1
        cmp x3, x8
        b.ls 1b
        str x0, [x4]

        mov x6, 128 << 20
        cmp x1, x6
        b.hi 3f
        lsl x12, x3, 2
2:      line_in_order
        ldr x5, [x5]
        add x3, x3, 1
        cmp x3, x12
        b.lo 2b
3:

// Each sample goes on where the last one stopped, and not over lines that it has just cached.
bc_init
        bc_set x2, position
        ldr x0, [x2]

bc_body
        ldr x0, [x0]

bc_finish
        str x0, [x2]
