# Links `count` >> `shift` cache lines that lie `stride` bytes apart in the buffer `memory` into a
# cycle, and stores the address of one in `position`.
.macro link_lines count, stride, shift=0
        .data
position:
        .quad 0

# Links the lines in pseudo-random order: a full-period LCG, skipping values from `count` on.
bc_once
        bc_set rdi, memory
        bc_set rsi, \count
.if \shift
        shr rsi, \shift
.endif
        bc_set r9, \stride
        bsr rcx, rsi
        mov r8, -2
        shl r8, cl
        not r8
        lea rbx, [rip + position]
        xor ecx, ecx
1:      imul rcx, rcx, 1664525
        add rcx, 1013904223
        and rcx, r8
        cmp rcx, rsi
        jae 1b
        mov rax, rcx
        imul rax, r9
        add rax, rdi
        mov [rbx], rax
        mov rbx, rax
        test rcx, rcx
        jnz 1b
        mov rax, [rip + position]
        mov [rbx], rax
.endm

# A pointer chase through those lines.
.macro pointer_chase count, stride
        link_lines "\count", "\stride"

# One traversal reloads the lines that the harness has evicted.
bc_init
        mov rax, [rip + position]
        bc_set rcx, \count
1:      mov rax, [rax]
        dec rcx
        jnz 1b

bc_body
        mov rax, [rax]
.endm
