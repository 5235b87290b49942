bc_about "a compare and its branch among other instructions, apart or adjacent"
bc_param adjacent, 0,1
bc_work 16, instruction
bc_figure "Macro-op fusion", "yes/no", "at(1) < 0.95 * at(0)"

// The core's width is the limit, so a fused pair saves one slot in eight.
.macro eight together
        cmp x8, x9
.if \together
        b.ne . + 4
        ldr x2, [x0]
.else
        ldr x2, [x0]
        b.ne . + 4
.endif
        add x3, x8, x9
        add v0.2d, v2.2d, v3.2d
        ldr x4, [x0, 8]
        add x5, x8, x9
        add v1.2d, v2.2d, v3.2d
.endm

bc_body
bc_repeat 2 - 2 * adjacent
        eight 0
bc_end
bc_repeat 2 * adjacent
        eight 1
bc_end
