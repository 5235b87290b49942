bc_about "a loop of jumps, each to the next 16-byte block"
bc_param jumps, 8..64K?4
bc_work jumps * (1 + 4K / jumps), jump
bc_rise 25
bc_figure "Taken branch latency", "cycles", "level(1)"
bc_figure "L1 BTB entries", "", "knee(1)"
// A jump that only the decoder finds takes over 6 cycles. A rise beyond that is some cache's.
bc_figure "Total BTB entries", "", "step(rises() - (level(rises()) > 6)) if highest() > 6 else unknown('no clear step')"

// Enough laps that the call and the loop's last turn count for nothing.
bc_init
        bc_set x2, jumps
        mov x3, 4096
        udiv x3, x3, x2

bc_body
        add x2, x3, 1
        bl first

// The way back may be too far for a conditional branch.
bc_text
bc_align 64
first:
bc_repeat (jumps - 1) / 64
.rept 64
        b . + 16
        .skip 12
.endr
bc_end
bc_repeat (jumps - 1) % 64
        b . + 16
        .skip 12
bc_end
        subs x2, x2, 1
        b.eq 1f
        b first
1:      ret
