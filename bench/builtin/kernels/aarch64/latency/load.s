bc_about "load from the first-level cache, giving the next load's address"

bc_init
        str x0, [x0]

bc_body
        ldr x0, [x0]
