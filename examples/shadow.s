# How many NOPs run for free beside a chain of multiplies? barecount run examples/shadow.s
bc_about "a multiply, then some NOPs"
bc_param nops, 0..32+4

bc_body
        imul rax, rax
bc_repeat nops
        nop
bc_end
