bc_about "a chase through 8,192 lines, close together or each in a 4 KiB page of its own"
bc_param stride, 64,20544
bc_buffer memory, 8192 * stride, 4K, 4K

# Both take the same room in the caches, so the difference is the walk.
bc_figure "Page walk", "cycles", "at(20544) - at(64)"

        .data
position:
        .quad 0

# A generator of full period, less what it gives past the end, puts the lines in a jumbled order.
bc_once
        bc_set rdi, memory
        bc_set rsi, 8192
        bc_set r9, stride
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

# A lap brings back what the harness has displaced.
bc_init
        mov rax, [rip + position]
        bc_set rcx, 8192
1:      mov rax, [rax]
        dec rcx
        jnz 1b

bc_body
        mov rax, [rax]
