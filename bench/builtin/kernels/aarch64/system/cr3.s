bc_about "switches to the page tables that are already in use"
bc_requires ring0
bc_figure "TTBR0 write", "cycles", "lowest()"

bc_init
        mrs x2, ttbr0_el1

// Unlike a write to CR3, this leaves the TLBs as they are.
bc_body
        msr ttbr0_el1, x2
        isb
