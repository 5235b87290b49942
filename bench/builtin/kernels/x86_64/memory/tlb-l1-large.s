bc_about "a chase through one line in each of some large pages"
bc_param pages, 8..128?1
bc_param page, 2M
# Each line is 4,160 bytes further into its page, so that the first cache holds them all.
bc_buffer memory, pages * page + (pages - 1) * 4160 / page * page, page, page

bc_figure "L1 DTLB, 2 MiB pages", "entries", "knee(1) if figure('TLB takes 2 MiB pages') else unknown('the TLB holds 2 MiB pages in pieces')", "dtlb1.2m.entries"
bc_figure "L1 DTLB miss, 2 MiB pages", "cycles", "level(0) - level(1) if figure('TLB takes 2 MiB pages') else unknown('the TLB holds 2 MiB pages in pieces')"
bc_confirm "L1 DTLB, 2 MiB pages", dtlb_load_misses.stlb_hit
bc_confirm "L1 DTLB, 2 MiB pages", ls_l1_d_tlb_miss.all

        .data
position:
        .quad 0

# A generator of full period, less what it gives past the end, puts the lines in a jumbled order.
bc_once
        bc_set rdi, memory
        bc_set rsi, pages
        bc_set r9, page + 4096 + 64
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
        bc_set rcx, pages
1:      mov rax, [rax]
        dec rcx
        jnz 1b

bc_body
        mov rax, [rax]
