bc_about "8 independent adds"
bc_work 8, add

bc_init
        mov x1, 1

bc_body
.irp register, x2, x3, x4, x5, x6, x7, x8, x9
        add \register, \register, x1
.endr
