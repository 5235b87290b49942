bc_about "reads a buffer on each of 1, 2, 3... of --cpus at once"
bc_team growing
bc_param size, 256M
bc_buffer bytes, (size + 255) / 256 * 256
bc_work (size + 255) / 256 * 256, byte

// Memory that was never written may all be one page of zeros.
bc_once
        bc_set x0, bytes
        bc_set x1, size
        movi v0.16b, 1
1:      stp q0, q0, [x0], 32
        subs x1, x1, 32
        b.gt 1b

bc_init
        bc_set x1, bytes
        bc_set x2, size
        add x2, x2, x1

// One load brings in a whole line, and leaves the core room for the most misses at once.
bc_body
        mov x0, x1
1:
.irp line, 0, 64, 128, 192
        ldr x3, [x0, \line]
.endr
        add x0, x0, 256
        cmp x0, x2
        b.lo 1b
