bc_about "a chase through one line in each of some 4 KiB pages"
bc_param pages, 8..448?1
// Nine pages apart, no two can share a TLB entry and they fill its sets evenly. The extra line does
// the same for the first cache, which holds them all.
bc_buffer memory, pages * (9 * 4K + 64), 4K, 4K

// The sets of a TLB overflow one by one, so its size is where the rise starts.
bc_figure "L1 DTLB", "entries", "knee(1)", "dtlb1.entries"
bc_figure "L1 DTLB miss", "cycles", "(level(2) if rises() > 1 else level(0)) - level(1)"
bc_confirm "L1 DTLB", l1d_tlb_refill

        .data
        .balign 8
position:
        .quad 0

// A generator of full period, less what it gives past the end, puts the lines in a jumbled order.
bc_once
        bc_set x0, memory
        bc_set x1, pages
        bc_set x9, 9 * 4096 + 64
        clz x8, x1
        mov x2, -1
        lsr x8, x2, x8
        bc_set x2, position
        bc_set x6, 1664525
        bc_set x7, 1013904223
        mov x3, x2
        mov x4, 0
1:      madd x4, x4, x6, x7
        and x4, x4, x8
        cmp x4, x1
        b.hs 1b
        madd x5, x4, x9, x0
        str x5, [x3]
        mov x3, x5
        cbnz x4, 1b
        ldr x5, [x2]
        str x5, [x3]

// A lap brings back what the harness has displaced.
bc_init
        bc_set x2, position
        ldr x0, [x2]
        bc_set x1, pages
1:      ldr x0, [x0]
        subs x1, x1, 1
        b.ne 1b

bc_body
        ldr x0, [x0]
