bc_about "a test and a branch that is never taken"

bc_body
        tst x2, x2
        b.ne 1f
        nop
1:
