bc_about "a chase through the 64-byte lines of a buffer, in random order"
bc_param size, 4K..256M?1K
# Whole large pages, so that a cache which is indexed by physical address fills evenly.
bc_buffer lines, (size + 2M - 1) / 2M * 2M

# Missing the first TLB costs less than this, and missing a cache more.
bc_rise 70
bc_figure "L1D size", "byte", "step(1)", "l1d.size"
bc_figure "L1D latency", "cycles", "level(1)"
bc_figure "L2 size", "byte", "step(2)", "l2.size"
bc_figure "L2 latency", "cycles", "level(2)"
bc_figure "L3 size", "byte", "step(3)", "l3.size"
bc_figure "L3 latency", "cycles", "level(3)"
bc_figure "Memory latency", "ns", "at(256M) / hz * 1e9 if claim('llc.size') <= 128M or rises() >= 3 else unknown('the last cache may hold the whole buffer')"
bc_confirm "L1D size", mem_load_retired.l1_miss
bc_confirm "L1D size", mem_load_uops_retired.l1_miss
bc_confirm "L1D size", l2_request_g1.rd_blk_l
bc_confirm "L2 size", mem_load_retired.l2_miss
bc_confirm "L2 size", mem_load_uops_retired.l2_miss
bc_confirm "L2 size", l2_cache_req_stat.ls_rd_blk_c
bc_confirm "L3 size", mem_load_retired.l3_miss
bc_confirm "L3 size", mem_load_uops_retired.l3_miss
bc_confirm "L3 size", ls_refills_from_sys.ls_mabresp_lcl_dram
bc_confirm "L3 size", ls_dmnd_fills_from_sys.mem_io_local
bc_confirm "L3 size", ls_dmnd_fills_from_sys.dram_io_near

        .data
position:
        .quad 0

# RAX becomes the address of line number RBX in the order of the chase, or RSI if there is none.
# Each step is one-to-one on the numbers that fit the mask, so every line comes once.
.macro line_in_order
        imul rax, rbx, 0x2545f491
        and rax, r8
        mov rdx, rax
        shr rdx, cl
        xor rax, rdx
        imul rax, rax, 0x5bd1e995
        and rax, r8
        mov rdx, rax
        shr rdx, cl
        xor rax, rdx
        shl rax, 6
        add rax, rdi
        cmp rax, r9
        cmova rax, rsi
.endm

# An order that is computed needs no load to wait for another, so a lap is many times faster than
# the chase. The laps leave in each cache what a long chase would.
bc_once
        bc_set rdi, lines
        bc_set r10, size
        mov [rip + position], rdi
        lea r9, [rdi + r10 - 64]        # the last line
        lea rcx, [r10 - 1]
        shr rcx, 6
        or rcx, 1
        bsr rcx, rcx
        mov r8d, 2
        shl r8, cl
        dec r8                          # the mask
        shr ecx, 1
        inc ecx
        mov rsi, rdi
1:      line_in_order
        mov [rsi], rax
        mov rsi, rax
        inc rbx
        cmp rbx, r8
        jbe 1b
        mov [rsi], rdi

        cmp r10, 128 << 20
        ja 3f
        lea rbx, [r8 + 1]
        lea r11, [rbx * 4]
2:      line_in_order
        mov rax, [rax]
        inc rbx
        cmp rbx, r11
        jb 2b
3:

# Each sample goes on where the last one stopped, and not over lines that it has just cached.
bc_init
        mov rax, [rip + position]

bc_body
        mov rax, [rax]

bc_finish
        mov [rip + position], rax
