bc_about "four instructions count as four"
bc_expect instructions, 3.98, 4.02

bc_body
        add rax, rbx
        lea rcx, [rcx + rbx]
        xor rdx, rbx
        mov r8, [r14]
