bc_about "drops one page from this core's TLBs"
bc_requires ring0
bc_figure "invlpg", "cycles", "lowest()"

bc_body
        invlpg [r14]
