bc_about "a jump to the next 16-byte block"

bc_body
        jmp 1f
        .nops 14
1:
