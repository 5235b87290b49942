bc_about "a chase round and round some 4 KiB pages, through at least 2,048 lines"
# Mapping so many pages is slow, and the step is too soft to repay a search.
bc_param pages, 256,384,512..2048+256,2560..5120+512,6144,7168
# Nine pages apart, no two can share a TLB entry. So many lines always miss the first cache, which
# would otherwise make a step of its own.
bc_buffer memory, pages * 9 * 4K, 4K, 4K

# Some cores start to miss before the TLB is full, and never miss every time.
bc_figure "L2 TLB", "entries", "climb(1 / 3)", "dtlb2.entries"
bc_confirm "L2 TLB", dtlb_load_misses.walk_completed
bc_confirm "L2 TLB", ls_l1_d_tlb_miss.tlb_reload_4k_l2_miss

        .data
position:
        .quad 0

# A generator of full period, less what it gives past the end, puts the lines in a jumbled order.
bc_once
        bc_set rdi, memory
        bc_set rsi, pages
        bc_set r9, 9 * 4096
        bsr rcx, rsi
        mov r8, -2
        shl r8, cl
        not r8
        lea rbx, [rip + position]
        xor ecx, ecx
        xor r10d, r10d                  # how many lines there are so far
        xor r11d, r11d                  # the same, when this round of the pages began
1:      imul rcx, rcx, 1664525
        add rcx, 1013904223
        and rcx, r8
        cmp rcx, rsi
        jae 1b
        mov rax, rcx
        imul rax, r9
        add rax, rdi
        lea edx, [rcx + r11]            # the line: this fills the sets of any cache evenly
        shr edx, 6
        add edx, ecx
        and edx, 63
        shl edx, 6
        add rax, rdx
        mov [rbx], rax
        mov rbx, rax
        inc r10
        test rcx, rcx
        cmovz r11, r10
        cmp r10, rsi
        jb 1b
        cmp r10, 2048
        jb 1b
        mov rax, [rip + position]
        mov [rbx], rax

# A lap brings back what the harness has displaced.
bc_init
        mov rax, [rip + position]
        bc_set rcx, pages + 2048
1:      mov rax, [rax]
        dec rcx
        jnz 1b

bc_body
        mov rax, [rax]
