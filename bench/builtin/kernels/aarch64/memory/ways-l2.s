bc_about "finds the fewest lines that push one line out of the second cache"
bc_param attempt, 1,2,3,4
bc_buffer memory, 2049 * 4K
bc_output ways

// No stride picks one set of this cache: hashes and a host's pages get in the way. So the set-up
// searches for such lines by timing, and leaves 0 if that fails. Two attempts must agree.
bc_figure "L2 associativity", "ways", "consensus('ways')", "l2.ways"

        .set POOL, 2048
        .set FILLERS, 64                // always loaded, to empty the set of the first cache
        .set MOST, FILLERS + 64

        .bss
        .balign 4096
list:   .zero POOL * 8

// One line of each page, in a jumbled order. X0 is the target, in the last page.
bc_once
        bc_set x0, memory + 0x840
        bc_set x2, attempt
        and x2, x2, 7
        add x0, x0, x2, lsl 7
        bc_set x1, list
        bc_set x6, 1664525
        bc_set x7, 1013904223
        mov x2, 0
        mov x3, 0
1:      madd x2, x2, x6, x7
        and x2, x2, POOL - 1
        add x4, x0, x2, lsl 12
        str x4, [x1, x3, lsl 3]
        add x3, x3, 1
        cmp x3, POOL
        b.lo 1b
        add x0, x0, POOL, lsl 12

// X11 is half way between the times of a hit and a miss, which must be a tenth apart.
        mov x10, POOL
        bl time_target
        mov x11, x8
        mov x10, FILLERS
        bl time_target
        subs x2, x11, x8
        mov x3, 10
        mul x2, x2, x3
        ccmp x2, x8, 0, hi
        b.ls done
        add x11, x11, x8
        lsr x11, x11, 1

// The shortest start of the list that evicts the target ends with a line of its set. Each such line
// joins the X12 lines at the front, until those are enough. A mistake only adds a harmless one.
        mov x12, FILLERS
gather: mov x13, x12
        mov x14, POOL
1:      add x10, x13, x14
        lsr x10, x10, 1
        bl time_target
        cmp x8, x11
        csel x14, x10, x14, hs
        csel x13, x10, x13, lo
        add x2, x13, 1
        cmp x2, x14
        b.lo 1b
        bl swap
        add x12, x12, 1
        cmp x12, MOST
        b.hi done
        mov x10, x12
        bl time_target
        cmp x8, x11
        b.lo gather
        bl time_target
        cmp x8, x11
        b.lo gather

// The ways are the lines without any one of which the target stays.
        sub x12, x12, 1
        mov x10, x12
        mov x13, x12
        mov x14, 0
1:      bl swap
        bl time_target
        cmp x8, x11
        b.lo 2f
        bl time_target
        cmp x8, x11
2:      cinc x14, x14, lo
        bl swap
        subs x13, x13, 1
        b.pl 1b
        bc_set x2, ways
        str x14, [x2]
done:

bc_body
        ldr x2, [x0]

bc_text
swap:   ldr x2, [x1, x12, lsl 3]
        ldr x3, [x1, x13, lsl 3]
        str x3, [x1, x12, lsl 3]
        str x2, [x1, x13, lsl 3]
        ret

// X8 is the ticks of 64 loads of the target, each after laps of the first X10 lines. With enough
// laps, a full set gives the target up under any policy.
time_target:
        mov x8, 0
        mov x9, 64
1:      add x4, x10, 512
2:      mov x3, 0
3:      ldr x2, [x1, x3, lsl 3]
        ldr x2, [x2]
        add x3, x3, 1
        cmp x3, x10
        b.lo 3b
        subs x4, x4, x10
        b.hi 2b
        sub x2, x0, 0x800
        ldr x2, [x2]                    // brings its page into the TLB
        dsb ld
        isb
        mrs x5, cntvct_el0
        isb
        ldr x2, [x0]
        dsb ld
        isb
        mrs x2, cntvct_el0
        sub x2, x2, x5
        mov x3, 250                     // any more is an interrupt
        cmp x2, x3
        csel x2, x2, x3, lo
        add x8, x8, x2
        subs x9, x9, 1
        b.ne 1b
        ret
