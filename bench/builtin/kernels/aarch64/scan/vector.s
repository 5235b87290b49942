bc_about "packed multiplies, adds, shuffles and a division"

bc_init
        fmov v5.4s, 1.0

bc_body
        fmul v0.4s, v0.4s, v5.4s
        fadd v1.2d, v1.2d, v6.2d
        add v2.4s, v2.4s, v6.4s
        rev64 v3.4s, v6.4s
        fdiv v4.4s, v4.4s, v5.4s
