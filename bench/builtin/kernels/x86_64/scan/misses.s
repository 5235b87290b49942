bc_about "a load and a store at random places in 32 MiB, which miss the caches and the TLBs"
bc_buffer lines, 32M

        .data
state:  .quad 0x9e3779b97f4a7c15

# The sequence goes on from sample to sample, so that the lines are never the recent ones.
bc_init
        mov rax, [rip + state]
        movabs rbx, 6364136223846793005
        bc_set rsi, lines

bc_body
        imul rax, rbx
        add rax, 1
        mov rcx, rax
        shr rcx, 64 - 19
        shl rcx, 6
        mov rdx, [rsi + rcx]
        xor rcx, 0x1555540
        mov [rsi + rcx], rax

bc_finish
        mov [rip + state], rax
