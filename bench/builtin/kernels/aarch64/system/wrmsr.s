bc_about "writes a system register with the value that it has"
bc_requires ring0
bc_figure "msr and isb", "cycles", "lowest()"

bc_init
        mrs x2, tpidr_el1

bc_body
        msr tpidr_el1, x2
        isb
