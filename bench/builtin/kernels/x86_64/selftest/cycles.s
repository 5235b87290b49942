bc_about "a chain of four adds takes four cycles"
bc_expect cycles, 3.9, 4.1

bc_init
        mov ebx, 1

bc_body
.rept 4
        add rax, rbx
.endr
