bc_about "a chain of four adds takes four cycles"
bc_expect cycles, 3.9, 4.1

bc_init
        mov x1, 1

bc_body
.rept 4
        add x0, x0, x1
.endr
