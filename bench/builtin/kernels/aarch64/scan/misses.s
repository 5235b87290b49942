bc_about "a load and a store at random places in 32 MiB, which miss the caches and the TLBs"
bc_buffer lines, 32M

        .data
state:  .quad 0x9e3779b97f4a7c15

// The sequence goes on from sample to sample, so that the lines are never the recent ones.
bc_init
        bc_set x5, state
        ldr x2, [x5]
        bc_set x3, 6364136223846793005
        bc_set x4, lines
        mov x8, 1

bc_body
        madd x2, x2, x3, x8
        lsr x6, x2, 64 - 19
        lsl x6, x6, 6
        ldr x7, [x4, x6]
        eor x6, x6, 0x1ff0000
        str x2, [x4, x6]

bc_finish
        str x2, [x5]
