bc_about "a chain of multiplies, each followed by an exclusive or with another register or itself"
bc_param itself, 0,1
bc_figure "Zeroing idiom", "yes/no", "at(1) < 0.7 * at(0)"

// The architecture's memory ordering relies on this dependency, so expect a no.
bc_body
        mul x2, x2, x2
bc_repeat 1 - itself
        eor x2, x2, x3
bc_end
bc_repeat itself
        eor x2, x2, x2
bc_end
