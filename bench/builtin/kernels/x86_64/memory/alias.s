bc_about "a chain of loads, each just after a store to another page"
bc_param distance, 4096,4160

# At 4096, the low 12 bits of the two addresses match, and a core that compares no more must wait.
bc_figure "4K aliasing", "cycles", "max(at(4096) - at(4160), 0)"

bc_init
        mov [r14 + distance], r14
        mov rax, r14

bc_body
        mov [r14], rax
        mov rax, [rax + distance]
