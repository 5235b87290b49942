bc_about "a load of a cached line misses no cache"
bc_expect cache-misses, -0.02, 0.02

bc_init
        mov [r14], r14
        mov rax, r14

bc_body
        mov rax, [rax]
