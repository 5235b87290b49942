bc_about "a branch on a random bit is mispredicted half of the time"
bc_expect branch-misses, 0.4, 0.6

        .data
        .balign 8
state:  .quad 0x9e3779b97f4a7c15

// The sequence goes on from sample to sample, so that no predictor can learn it.
bc_init
        bc_set x2, state
        ldr x0, [x2]
        bc_set x1, 6364136223846793005
        mov x3, 1

bc_body
        madd x0, x0, x1, x3
        tbnz x0, 63, 1f
        nop
1:

bc_finish
        str x0, [x2]
