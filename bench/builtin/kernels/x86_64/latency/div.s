bc_about "32-bit divide, each waiting for the one before"

# Dividing by 1 leaves the dividend as it was, so that every copy does the same work.
bc_init
        mov eax, 0x7fffffff
        mov ebx, 1

bc_body
        div ebx
