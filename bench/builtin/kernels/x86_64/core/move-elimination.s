bc_about "a chain of multiplies, with or without two moves in each link"
bc_param moved, 0,1
bc_figure "Move elimination", "yes/no", "at(1) - at(0) < 1"

bc_body
        imul rax, rax
bc_repeat moved
        mov rbx, rax
        mov rax, rbx
bc_end
