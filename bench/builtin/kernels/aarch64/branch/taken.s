bc_about "a jump to the next 16-byte block"

bc_body
        b 1f
.rept 3
        nop
.endr
1:
