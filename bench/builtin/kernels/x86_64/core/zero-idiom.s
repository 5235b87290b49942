bc_about "a chain of multiplies, each followed by an exclusive or with another register or itself"
bc_param itself, 0,1
bc_figure "Zeroing idiom", "yes/no", "at(1) < 0.7 * at(0)"

bc_body
        imul rax, rax
bc_repeat 1 - itself
        xor eax, ebx
bc_end
bc_repeat itself
        xor eax, eax
bc_end
