bc_about "a test and a branch that is never taken"

bc_body
        test rax, rax
        jnz 1f
        nop
1:
