bc_about "asks the CPU what it is"
bc_requires ring0
bc_figure "ID register read", "cycles", "lowest()"

// Under a hypervisor this is usually an exit and a return.
bc_body
        mrs x2, id_aa64pfr0_el1
