bc_about "a chain of multiplies of a normal or a denormal double"
bc_param denormal, 0,1
bc_figure "Denormal penalty", "cycles", "at(1) - at(0)"

// The factor is the number just above 1, too close to it to change the denormal.
bc_init
        bc_set x2, 0x3ff0000000000001
        fmov d1, x2
bc_repeat denormal
        bc_set x2, 0x12345
bc_end
        fmov d0, x2

bc_body
        fmul d0, d0, d1
