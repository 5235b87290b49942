bc_about "64-bit multiply, each waiting for the one before"

// Some cores finish early with small operands. The powers of an odd number stay large.
bc_init
        bc_set x0, 0x9e3779b97f4a7c15
        mov x1, x0

bc_body
        mul x0, x0, x1
