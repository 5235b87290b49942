bc_about "a burst of 512-bit multiply-adds, after more of them or after 1 ms of none"
bc_param cold, 0,1
bc_skip "it measures AVX-512"
bc_figure "AVX-512 warm-up slowdown", "x", "at(1) / at(0)"

bc_body
        nop
