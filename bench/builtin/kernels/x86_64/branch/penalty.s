bc_about "branches of which half are taken, in a fixed pattern or at random"
bc_param random, 0,1
bc_work 32, branch
bc_figure "Misprediction penalty", "cycles", "2 * (at(1) - at(0))"

        .data
state:  .quad 0x9e3779b97f4a7c15

# The sequence goes on from sample to sample, so that no predictor can learn it.
bc_init
        mov rax, [rip + state]
        movabs rbx, 6364136223846793005
        movabs r8, 0x5555555555555555

# The bits are ready beforehand, so a branch is resolved as early as any can be.
bc_body
        mov rcx, r8
bc_repeat random
        mov r8, rax
bc_end
        imul rax, rbx
        add rax, 1
.rept 32
        add rcx, rcx
        jc 1f
        .nops 8
1:
.endr

bc_finish
        mov [rip + state], rax
