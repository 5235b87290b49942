bc_about "a random branch, some jumps, and a branch that goes the same way as the first"
bc_param distance, 8..384?2
bc_figure "Branch history", "taken branches", "step(1)"
bc_confirm "Branch history", branch-misses

        .data
state:  .quad 0x9e3779b97f4a7c15

# The sequence goes on from sample to sample, so that no predictor can learn it.
bc_init
        mov rax, [rip + state]
        movabs rbx, 6364136223846793005
        movabs r8, 0x3fefffffffffffff   # its own square root, which takes the full time

bc_body
        call pair

bc_finish
        mov [rip + state], rax

# Either way takes one jump. If their numbers differed, Zen 5 could often tell them apart from any
# distance.
bc_text
bc_align 64
pair:
        imul rax, rbx
        add rax, 1
        {disp32} js 1f
        {disp32} jmp 1f
bc_align 16
1:
bc_repeat distance - 1
        {disp32} jnc 1f                 # always taken; Zen 3 keeps no jmp in its history
bc_align 32
1:
bc_end

# The second branch waits for one slow chain, and another follows it. They overlap only if it is
# predicted, which makes a miss cost hundreds of cycles.
        movq xmm0, r8
        movq xmm1, r8
.rept 16
        sqrtsd xmm0, xmm0
.endr
        movq rcx, xmm0
        xor rcx, rax
        {disp32} js 1f
        nop
bc_align 16
1:
.rept 16
        sqrtsd xmm1, xmm1
.endr
        lfence

# The rest of the jumps, so that there are as many at every distance.
bc_repeat 384 - distance
        {disp32} jmp 1f
bc_align 32
1:
bc_end
        ret
