bc_about "a chain of multiplies, with or without two moves in each link"
bc_param moved, 0,1
bc_figure "Move elimination", "yes/no", "at(1) - at(0) < 1"

bc_body
        mul x2, x2, x2
bc_repeat moved
        mov x3, x2
        mov x2, x3
bc_end
