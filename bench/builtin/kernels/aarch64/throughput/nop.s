bc_about "8 NOPs: the width of the core"
bc_work 8, nop

bc_body
.rept 8
        nop
.endr
