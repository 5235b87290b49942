bc_about "add of two registers, each waiting for the one before"

bc_init
        mov ebx, 1

# Some cores add a small immediate while renaming, in no time. A register takes the full cycle.
bc_body
        add rax, rbx
