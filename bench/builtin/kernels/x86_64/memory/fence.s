bc_about "a store, a full fence and a load"
# It settles at either of two neighbouring values, from run to run.
bc_figure "Memory fence", "cycles", "lowest() + margin(1)"

bc_body
        mov [r14], rax
        mfence
        mov rbx, [r14 + 128]
