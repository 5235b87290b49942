// The frame of the kernels that size an out-of-order structure. Nothing retires until the long
// dependency chain ends. The short chain overlaps with it only while the structure holds all the
// instructions between them, so the time per copy rises where the structure is full.
.macro long_chain length=14
// The square root of the largest double below 1 is that number, and has the full latency.
bc_init
        bc_set x2, 0x3fefffffffffffff
        fmov d0, x2
        mov x3, 3
        mov x4, -1

bc_body
.rept \length
        fsqrt d0, d0
.endr
.endm

// It uses the integer divider, since neither divider is pipelined.
.macro short_chain
        udiv x2, x4, x3
.rept 3
        udiv x2, x2, x3
.endr
        fmov d1, x2
        bit v0.8b, v1.8b, v31.8b        // changes nothing, but the next copy waits for both
.endm
