bc_about "a chain of loads from memory that no cache may hold"
bc_device cell, uncached
bc_figure "Uncached load", "ns", "lowest() / hz * 1e9"

bc_init
        bc_set rax, cell
        mov [rax], rax

bc_body
        mov rax, [rax]
