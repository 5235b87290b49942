bc_about "a store, and a load of what it stored"

bc_body
        mov [r14], rax
        mov rax, [r14]
