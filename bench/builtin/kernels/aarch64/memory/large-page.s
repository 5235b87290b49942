bc_about "a chase through 448 lines of one 2 MiB page, close together or far apart"
bc_param stride, 64,4160
bc_buffer memory, 448 * stride, 2M, 2M

// In a guest, a TLB entry covers no more than the host's page. Lines far apart then miss the TLB.
bc_figure "TLB takes 2 MiB pages", "yes/no", "at(4160) < 1.2 * at(64)"

        .data
        .balign 8
position:
        .quad 0

// A generator of full period, less what it gives past the end, puts the lines in a jumbled order.
bc_once
        bc_set x0, memory
        bc_set x1, 448
        bc_set x9, stride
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
        bc_set x1, 448
1:      ldr x0, [x0]
        subs x1, x1, 1
        b.ne 1b

bc_body
        ldr x0, [x0]
