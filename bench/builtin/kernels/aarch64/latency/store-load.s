bc_about "a store, and a load of what it stored"

bc_body
        str x2, [x0]
        ldr x2, [x0]
