bc_about "a chain of loads from memory that no cache may hold"
bc_device cell, uncached
bc_figure "Uncached load", "ns", "lowest() / hz * 1e9"

bc_init
        bc_set x0, cell
        str x0, [x0]

bc_body
        ldr x0, [x0]
