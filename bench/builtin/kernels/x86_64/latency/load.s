bc_about "load from the first-level cache, giving the next load's address"

bc_init
        mov [r14], r14
        mov rax, r14

bc_body
        mov rax, [rax]
