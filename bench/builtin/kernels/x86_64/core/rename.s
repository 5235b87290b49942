bc_about "independent instructions for every kind of unit: the width of the core"
bc_work 24, instruction
bc_figure "Rename width", "per cycle", "1 / lowest()"

# No one kind of unit is as wide as the core. NOPs need none, but Zen 4 fuses them.
.macro eight a, b, c, first, second
        add \a, ebx
        mov ecx, [rsi]
        andps \first, xmm7
        add \b, ebx
        xor edx, edx
        mov ebp, [rsi + 8]
        andps \second, xmm7
        add \c, ebx
.endm

bc_body
        eight eax, edi, r8d, xmm0, xmm1
        eight r9d, r10d, r11d, xmm2, xmm3
        eight r12d, r13d, r14d, xmm4, xmm5
