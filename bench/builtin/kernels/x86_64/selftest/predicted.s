bc_about "a branch that is never taken is never mispredicted"
bc_expect branch-misses, -0.02, 0.02

bc_body
        test rax, rax
        jnz 1f
        .nops 11
1:
