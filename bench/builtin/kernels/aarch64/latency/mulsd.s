bc_about "floating-point multiply, each waiting for the one before"

bc_init
        fmov d0, 1.0
        fmov d1, 1.0

bc_body
        fmul d0, d0, d1
