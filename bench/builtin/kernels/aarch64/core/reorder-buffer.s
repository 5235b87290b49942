bc_about "two slow chains, and a mix of instructions between them"
bc_param window, 32..1280?2
bc_figure "Reorder buffer", "entries", "step(1)"

.include "two_chains.inc"

long_chain
// `window` runs from the end of one chain to the end of the other. NOPs would not do, since Neoverse
// fuses them, and any one kind of instruction would run out of something else first.
bc_repeat (window - 5) / 8
        add x5, x3, x4
        add v2.2d, v3.2d, v4.2d
        cmp x3, x4
        add x5, x3, x4
        str x3, [x0]
        add v2.2d, v3.2d, v4.2d
        add x5, x3, x4
        cbz x3, . + 4
bc_end
bc_repeat (window - 5) % 8
        add x5, x3, x4
bc_end
short_chain
