bc_about "flushes one address, and loads another some bytes before it"
bc_param distance, 16..512*2
bc_buffer memory, distance + 8

// The load misses only if the two share a line. No prefetcher can blur that, as it would a stride.
bc_figure "Cache line size", "byte", "unknown('no clear step') if at(16) < 1.25 * at(512) else 32 if 2 * at(32) < at(16) + at(512) else 64 if 2 * at(64) < at(16) + at(512) else 128 if 2 * at(128) < at(16) + at(512) else 256 if 2 * at(256) < at(16) + at(512) else unknown('no clear step')", "line"

bc_init
        bc_set x0, memory
        bc_set x1, distance
        add x1, x1, x0

bc_body
        dc civac, x1
        dsb sy
        ldr x2, [x0]
        dsb sy
