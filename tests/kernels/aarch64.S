// Every relocation, with each value checked another way. A copy of the body is 7 + n instructions.
#define SAME(a, b) eor x9, a, b; orr x10, x10, x9

bc_about "every relocation"
bc_requires asimd, CRC32
bc_param n, 0..8+8
bc_param minus, -5
bc_buffer area, 64
bc_input text, "input.txt"
bc_output seen, item
bc_work 2, thing

        .data
        .balign 4096
        .skip 4064
values: .quad 0x1122334455667788, 0x99aabbccddeeff00
links:  .quad area + 8
        .word values, values - .

bc_body
        cbnz x2, 1f
        tbnz x2, 3, 1f
        bl leaf
        b 1f
bc_repeat 2
        udf 0
bc_end
1:
bc_repeat n
        nop
bc_end
        cmp x2, 0
        b.eq 2f
bc_align 64
        udf 0
2:      bc_pause
        nop
        bc_resume

bc_text
leaf:   ret
literal:
        .word 77

bc_check
        bc_set x1, values
        ldp x2, x3, [x1]
        adrp x4, values
        add x5, x4, :lo12:values
        SAME(x5, x1)
        ldr q0, [x4, :lo12:values]
        mov x5, v0.d[1]
        SAME(x5, x3)
        ldr x5, [x4, :lo12:values + 8]
        SAME(x5, x3)
        ldr w5, [x4, :lo12:values + 4]
        ldrh w6, [x4, :lo12:values + 2]
        ldrb w7, [x4, :lo12:values + 1]
        ldrb w8, [x4, :lo12:values]
        orr x8, x8, x7, lsl 8
        orr x8, x8, x6, lsl 16
        orr x8, x8, x5, lsl 32
        SAME(x8, x2)
        adrp x4, :got:values
        ldr x4, [x4, :got_lo12:values]
        SAME(x4, x1)

        bc_set x4, area + 8
        ldr x5, [x1, 16]
        SAME(x4, x5)
        ldr w5, [x1, 24]
        SAME(x5, x1)
        ldrsw x5, [x1, 28]
        add x5, x5, 28
        SAME(x5, xzr)

        adr x4, leaf
        movz x5, :abs_g1:leaf
        movk x5, :abs_g0_nc:leaf
        SAME(x4, x5)
        ldr w4, literal
        sub x4, x4, 77
        SAME(x4, xzr)
        bc_set x4, minus + 5
        SAME(x4, xzr)
        bc_set x4, text
        bc_set x5, text_size - 2
        ldrb w4, [x4, x5]
        sub x4, x4, 'c'
        SAME(x4, xzr)

        movz x4, :abs_g0:n
        bc_set x5, seen
        str x4, [x5]
        mov x0, x10
