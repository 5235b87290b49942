bc_about "a compare-and-swap that succeeds, on a line that no other core wants"
bc_figure "Compare-and-swap", "cycles", "lowest()"

// Armv8.0 has only the exclusive pair. An interrupt can make its store fail.
bc_body
1:      ldaxr x2, [x0]
        cbnz x2, 2f
        stlxr w3, x2, [x0]
        cbnz w3, 1b
2:
