bc_about "a chain of loads, each just after a store to another page"
bc_param distance, 4096,4160

// At 4096, the low 12 bits of the two addresses match, and a core that compares no more must wait.
bc_figure "4K aliasing", "cycles", "max(at(4096) - at(4160), 0)"

bc_init
        bc_set x1, distance
        str x0, [x0, x1]
        mov x2, x0

bc_body
        str x2, [x0]
        ldr x2, [x2, x1]
