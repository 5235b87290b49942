bc_about "four instructions count as four"
bc_expect instructions, 3.98, 4.02

bc_body
        add x2, x2, x3
        sub x4, x4, x3
        eor x5, x5, x3
        ldr x6, [x0]
