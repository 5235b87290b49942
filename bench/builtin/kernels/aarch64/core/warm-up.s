bc_about "a burst of vector multiply-adds, after more of them or after 1 ms of none"
bc_param cold, 0,1
bc_single
bc_figure "Vector warm-up slowdown", "x", "at(1) / at(0)"

bc_init
bc_repeat cold
        bc_set x2, 1500000
1:      mul x3, x3, x3
        subs x2, x2, 1
        b.ne 1b
bc_end
bc_repeat 2 - 2 * cold
        bl burst
bc_end

bc_body
        bl burst

bc_text
bc_align 64
burst:
        mov x2, 6144
1:
.irp number, 0, 1, 2, 3, 4, 5, 6, 7
        fmla v\number\().2d, v8.2d, v9.2d
.endr
        subs x2, x2, 1
        b.ne 1b
        ret
