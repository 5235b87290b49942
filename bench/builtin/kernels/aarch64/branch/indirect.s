bc_about "one indirect jump that goes round its targets in a fixed, shuffled order"
bc_param targets, 8..8K?8
bc_buffer order, targets * 8
bc_work 1024, jump
bc_figure "Indirect predictor", "targets", "climb(0.25)"
bc_confirm "Indirect predictor", branch-misses

        .data
        .balign 8
position:
        .quad 0

// Each target goes to a random place in the order so far, and what was there goes to the end.
bc_once
        bc_set x0, order
        bc_set x1, targets
        bc_set x2, first
        bc_set x8, 0x9e3779b97f4a7c15
        bc_set x9, 6364136223846793005
1:      mul x8, x8, x9
        add x8, x8, 1
        add x4, x3, 1
        umulh x5, x8, x4
        ldr x6, [x0, x5, lsl 3]
        str x6, [x0, x3, lsl 3]
        str x2, [x0, x5, lsl 3]
        add x2, x2, 20
        mov x3, x4
        cmp x3, x1
        b.lo 1b
        lsl x4, x1, 4                   // laps in which to learn the order
        mov x3, 0
        bl dispatch
        bc_set x2, position
        str x3, [x2]

bc_init
        bc_set x0, order
        bc_set x1, targets
        bc_set x2, position
        ldr x3, [x2]

bc_body
        mov x4, 1024
        bl dispatch

bc_finish
        str x3, [x2]

bc_text
bc_align 64
dispatch:
        subs x4, x4, 1
        b.lo 1f
        ldr x5, [x0, x3, lsl 3]
        add x3, x3, 1
        cmp x3, x1
        csel x3, xzr, x3, eq
        br x5
1:      ret

// A core may predict two jumps from one entry of its BTB. Without this one between them, each
// target's own entry would name the next target. The NOPs take about as long as a miss, so that a
// few misses make no step.
bc_align 64
back:
.rept 128
        nop
.endr
        b dispatch

// 20 bytes apart, so that they differ in the low address bits, which are what a history records.
bc_align 64
first:
bc_repeat targets
        b back
        .skip 16
bc_end
