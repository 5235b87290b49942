bc_about "a branch that is never taken is never mispredicted"
bc_expect branch-misses, -0.02, 0.02

bc_body
        cbnz x2, 1f
.rept 3
        nop
.endr
1:
