bc_about "a branch on a random bit, mispredicted half of the time"

        .data
state:  .quad 0x9e3779b97f4a7c15

# The sequence goes on from sample to sample, so that no predictor can learn it.
bc_init
        mov rax, [rip + state]
        movabs rbx, 6364136223846793005

bc_body
        imul rax, rbx
        add rax, 1
        js 1f
        nop
1:

bc_finish
        mov [rip + state], rax
