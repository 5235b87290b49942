bc_about "a load of a cached line misses no cache"
bc_expect cache-misses, -0.02, 0.02

bc_init
        str x0, [x0]

bc_body
        ldr x0, [x0]
