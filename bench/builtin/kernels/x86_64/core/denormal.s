bc_about "a chain of multiplies of a normal or a denormal double"
bc_param denormal, 0,1
bc_figure "Denormal penalty", "cycles", "at(1) - at(0)"

# The factor is the number just above 1, too close to it to change the denormal.
bc_init
        movabs rax, 0x3ff0000000000001
        movq xmm1, rax
bc_repeat denormal
        mov eax, 0x12345
bc_end
        movq xmm0, rax

bc_body
        mulsd xmm0, xmm1
