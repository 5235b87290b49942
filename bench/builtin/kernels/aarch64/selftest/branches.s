bc_about "a taken and an untaken branch count as two"

// A core without BR_RETIRED may count only the taken one.
bc_expect branches, 1.98, 2.02

bc_body
        cbnz x2, 1f
        b 1f
        nop
        nop
1:
