bc_about "a compare-and-swap that succeeds, on a line that no other core wants"
bc_figure "Compare-and-swap", "cycles", "lowest()"

bc_body
        lock cmpxchg [r14], rbx
