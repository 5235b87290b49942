bc_about "64-bit multiply, each waiting for the one before"

bc_body
        imul rax, rax
