bc_about "12 independent multiplies"
bc_work 12, mul

bc_body
.irp register, x2, x3, x4, x5, x6, x7, x8, x9, x10, x11, x12, x13
        mul \register, x0, x1
.endr
