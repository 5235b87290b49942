bc_about "a compare and its branch among other instructions, apart or adjacent"
bc_param adjacent, 0,1
bc_work 16, instruction
bc_figure "Macro-op fusion", "yes/no", "at(1) < 0.95 * at(0)"

# The core's width is the limit, so a fused pair saves one slot in eight. Each eight take 32 bytes,
# which keeps the branch off the boundaries that Skylake's microcode minds.
.macro eight together, first, second
        cmp rax, rbx
.if \together
        jne . + 2
        mov rcx, [rsi + 256]
.else
        mov rcx, [rsi + 256]
        jne . + 2
.endif
        lea rdx, [rax + rbx]
        andps \first, xmm7
        mov ebp, [rsi + 264]
        lea rdi, [rax + rbx]
        andps \second, xmm7
.endm

bc_body
bc_repeat 1 - adjacent
        eight 0, xmm0, xmm1
        eight 0, xmm2, xmm3
bc_end
bc_repeat adjacent
        eight 1, xmm0, xmm1
        eight 1, xmm2, xmm3
bc_end
