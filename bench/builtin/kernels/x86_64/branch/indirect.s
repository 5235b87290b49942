bc_about "one indirect jump that goes round its targets in a fixed, shuffled order"
bc_param targets, 8..8K?8
bc_buffer order, targets * 8
bc_work 1024, jump
bc_figure "Indirect predictor", "targets", "climb(0.25)"
bc_confirm "Indirect predictor", branch-misses

        .data
position:
        .quad 0

# Each target goes to a random place in the order so far, and what was there goes to the end.
bc_once
        bc_set rdi, order
        bc_set rsi, targets
        movabs r8, 0x9e3779b97f4a7c15
        movabs r9, 6364136223846793005
        lea rcx, [first]
1:      imul r8, r9
        inc r8
        lea rax, [rbx + 1]
        mul r8
        mov rax, [rdi + 8 * rdx]
        mov [rdi + 8 * rbx], rax
        mov [rdi + 8 * rdx], rcx
        add rcx, 20
        inc rbx
        cmp rbx, rsi
        jb 1b
        imul ebx, esi, 16               # laps in which to learn the order
        xor ecx, ecx
        xor edx, edx
        call dispatch
        mov [rip + position], rcx

bc_init
        bc_set rdi, order
        bc_set rsi, targets
        mov rcx, [rip + position]

bc_body
        mov ebx, 1024
        call dispatch

bc_finish
        mov [rip + position], rcx

bc_text
bc_align 64
dispatch:
        sub ebx, 1
        jb 1f
        mov rax, [rdi + 8 * rcx]
        inc rcx
        cmp rcx, rsi
        cmove rcx, rdx
        jmp rax
1:      ret

# Zen 5 predicts two jumps from one entry of its BTB. Without this one between them, each target's
# own entry would name the next target. The NOPs take about as long as a miss, so that a few misses
# make no step.
bc_align 64
back:
.rept 128
        .nops 3
.endr
        jmp dispatch

# 20 bytes apart, so that they differ in the low address bits, which are what a history records.
bc_align 64
first:
bc_repeat targets
        {disp32} jmp back
        .skip 15, 0xcc
bc_end
