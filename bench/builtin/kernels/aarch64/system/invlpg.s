bc_about "drops one page from this core's TLBs"
bc_requires ring0
bc_figure "tlbi", "cycles", "lowest()"

bc_init
        lsr x2, x0, 12

bc_body
        tlbi vaale1, x2
        dsb nsh
        isb
