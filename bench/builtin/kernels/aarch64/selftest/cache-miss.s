bc_about "a load of a flushed line misses every cache"

// Some cores also count the neighbouring line that a prefetcher brings.
bc_expect cache-misses, 0.8, 2.2

bc_body
        dc civac, x0
        dsb sy
        isb
        ldr x2, [x0]
        dsb ld
