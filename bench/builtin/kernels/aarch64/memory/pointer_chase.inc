// Links `count` >> `shift` cache lines that lie `stride` bytes apart in the buffer `memory` into a
// cycle, and stores the address of one in `position`.
.macro link_lines count, stride, shift=0
        .data
        .balign 8
position:
        .quad 0

// Links the lines in pseudo-random order: a full-period LCG, skipping values from `count` on.
bc_once
        bc_set x0, memory
        bc_set x1, \count
.if \shift
        lsr x1, x1, \shift
.endif
        bc_set x9, \stride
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
.endm

// A pointer chase through those lines.
.macro pointer_chase count, stride
        link_lines "\count", "\stride"

// One traversal reloads the lines that the harness has evicted.
bc_init
        bc_set x2, position
        ldr x0, [x2]
        bc_set x1, \count
1:      ldr x0, [x0]
        subs x1, x1, 1
        b.ne 1b

bc_body
        ldr x0, [x0]
.endm
