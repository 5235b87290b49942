bc_about "add of two registers, each waiting for the one before"

bc_init
        mov x1, 1

bc_body
        add x0, x0, x1
