bc_about "a random branch, some jumps, and a branch that goes the same way as the first"
bc_param distance, 8..384?2
bc_figure "Branch history", "taken branches", "step(1)"
bc_confirm "Branch history", branch-misses

        .data
        .balign 8
state:  .quad 0x9e3779b97f4a7c15

// The sequence goes on from sample to sample, so that no predictor can learn it.
bc_init
        bc_set x2, state
        ldr x0, [x2]
        bc_set x1, 6364136223846793005
        mov x3, 1
        bc_set x4, 0x3fefffffffffffff   // its own square root, which takes the full time
        mov x5, 3

bc_body
        bl pair

bc_finish
        str x0, [x2]

// Either way takes one jump. If their numbers differed, Zen 5 could often tell them apart from any
// distance.
bc_text
bc_align 64
pair:
        madd x0, x0, x1, x3
        tbnz x0, 63, 1f
        b 1f
bc_align 32
1:
bc_repeat distance - 1
        cbnz x3, 1f                     // always taken; some cores keep no plain jump in their history
bc_align 32
1:
bc_end

// The second branch waits for one slow chain, and another follows it. They overlap only if it is
// predicted, which makes a miss cost hundreds of cycles.
        fmov d0, x4
.rept 12
        fsqrt d0, d0
.endr
        fmov x6, d0
        eor x6, x6, x0
        tbnz x6, 63, 1f
        nop
bc_align 32
1:      mov x7, -1
.rept 12
        udiv x7, x7, x5
.endr
        isb

// The rest of the jumps, so that there are as many at every distance.
bc_repeat 384 - distance
        b 1f
bc_align 32
1:
bc_end
        ret
