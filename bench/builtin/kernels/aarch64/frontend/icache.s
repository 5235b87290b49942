bc_about "a mispredicted call to each 64-byte line of code, in turn"
bc_param size, 14K..192K?1K
bc_work size / 64, call
bc_figure "L1I size", "byte", "step(1)", "l1i.size"
bc_confirm "L1I size", l1i_cache_refill

        .data
        .balign 8
state:  .quad 0x9e3779b97f4a7c15

// All sizes use about as many slots in all, so that a level of the BTB cannot pass for the cache.
bc_init
        bc_set x2, state
        ldr x0, [x2]
        bc_set x1, 6364136223846793005
        mov x3, 1
        bc_set x9, size - 64
        and x9, x9, -64
        bc_set x10, lines
        mov x7, x10
bc_repeat 1 + 224K / (size + 1K)
        cmp x8, 16
        cinc x8, x8, lo                 // the slots of a line that are in use
bc_end

// A predicted branch lets the core fetch ahead, which can hide L2 altogether. So each call goes to a
// random slot of its line, chosen a turn before. The laps run downwards, against the prefetcher.
bc_body
        bl lap

bc_finish
        str x0, [x2]

bc_text
bc_align 64
lap:
        mov x12, x30
        mov x4, x9
1:      mov x11, x7
        madd x0, x0, x1, x3
        umulh x5, x0, x8
        add x7, x10, x4
        add x7, x7, x5, lsl 2
        blr x11
        subs x4, x4, 64
        b.hs 1b
        ret x12

bc_align 64
lines:
bc_repeat size / 64
.rept 16
        ret
.endr
bc_end
