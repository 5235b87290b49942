bc_about "32-bit divide, each waiting for the one before"

// Dividing by 1 leaves the dividend as it was, so that every copy does the same work.
bc_init
        mov w0, 0x7fffffff
        mov w1, 1

bc_body
        udiv w0, w0, w1
