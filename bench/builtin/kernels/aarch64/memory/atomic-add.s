bc_about "an atomic add to a line that no other core wants"
bc_figure "Atomic add", "cycles", "lowest()"
bc_requires atomics

        .arch_extension lse

bc_body
        ldaddal x2, x2, [x0]
