bc_about "a taken and an untaken branch count as two"
bc_expect branches, 1.98, 2.02

bc_body
        test rax, rax
        jnz 1f
        jmp 1f
        .nops 9
1:
