bc_about "a store, a full fence and a load"
bc_figure "Memory fence", "cycles", "lowest()"

bc_body
        str x2, [x0]
        dmb ish
        ldr x3, [x0, 128]
