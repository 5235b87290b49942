bc_about "reads a system register"
bc_requires ring0
bc_figure "mrs", "cycles", "lowest()"

bc_body
        mrs x2, tpidr_el1
