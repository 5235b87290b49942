bc_about "a fixed loop of about 100 microseconds, and the longest gap in it"
bc_survey
bc_single
bc_output longest_gap, ticks

// Each turn reads the clock and waits for 32 multiplies: about 100 cycles on most cores.
bc_body
        adrp x5, longest_gap
        ldr x4, [x5, :lo12:longest_gap]
        mov x6, 3000
        mrs x3, cntvct_el0
1:
.rept 32
        mul w7, w7, w7
.endr
        mrs x2, cntvct_el0
        sub x8, x2, x3
        mov x3, x2
        cmp x8, x4
        csel x4, x8, x4, gt
        subs x6, x6, 1
        b.ne 1b
        str x4, [x5, :lo12:longest_gap]
