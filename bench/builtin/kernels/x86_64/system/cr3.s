bc_about "switches to the page tables that are already in use"
bc_requires ring0
bc_figure "CR3 write", "cycles", "lowest()"

bc_init
        mov rax, cr3

# No page is global, so the cost includes a walk for the next instruction.
bc_body
        mov cr3, rax
