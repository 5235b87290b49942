bc_about "an atomic add to a line that no other core wants"
bc_figure "Atomic add", "cycles", "lowest()"

bc_body
        lock xadd [r14], rax
