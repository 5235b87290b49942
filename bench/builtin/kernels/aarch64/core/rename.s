bc_about "independent instructions for every kind of unit: the width of the core"
bc_work 24, instruction
bc_figure "Rename width", "per cycle", "1 / lowest()"

// No one kind of unit is as wide as the core. NOPs need none, but Neoverse fuses them.
bc_body
.rept 3
        add x2, x8, x9
        ldr x3, [x0]
        add v0.2d, v2.2d, v3.2d
        add x4, x8, x9
        add x5, x8, x9
        ldr x6, [x0, 8]
        add v1.2d, v2.2d, v3.2d
        add x7, x8, x9
.endr
