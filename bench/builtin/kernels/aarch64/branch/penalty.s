bc_about "branches of which half are taken, in a fixed pattern or at random"
bc_param random, 0,1
bc_work 32, branch
bc_figure "Misprediction penalty", "cycles", "2 * (at(1) - at(0))"

        .data
        .balign 8
state:  .quad 0x9e3779b97f4a7c15

// The sequence goes on from sample to sample, so that no predictor can learn it.
bc_init
        bc_set x2, state
        ldr x0, [x2]
        bc_set x1, 6364136223846793005
        mov x3, 1
        mov x5, 0x5555555555555555

// The bits are ready beforehand, so a branch is resolved as early as any can be.
bc_body
        mov x4, x5
bc_repeat random
        mov x5, x0
bc_end
        madd x0, x0, x1, x3
.rept 32
        adds x4, x4, x4
        b.cs 1f
        nop
        nop
1:
.endr

bc_finish
        str x0, [x2]
