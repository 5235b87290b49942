bc_about "a jump in each 4 KiB page of code, in turn"
bc_param pages, 16..384?1
bc_work pages * (512 / pages), jump
bc_rise 30
# The code that calls the jumps has a page too.
bc_figure "L1 ITLB", "pages", "knee(1) + 1", "itlb1.entries"
bc_confirm "L1 ITLB", itlb_misses.stlb_hit
bc_confirm "L1 ITLB", bp_l1_tlb_miss_l2_tlb_hit
bc_confirm "L1 ITLB", bp_l1_tlb_miss_l2_hit

# A page has 32 slots, and each lap through the pages uses another. So there are up to 512 jumps
# however many pages, and a level of the BTB cannot pass for the TLB.
bc_init
bc_repeat pages - 16                    # refuses fewer, which would need more slots
bc_end
        lea rax, [first + 16 * 32]
bc_repeat 512 / pages
        sub rax, 16
bc_end

bc_body
        call rax

# A hop is a page and three lines, which spreads the jumps over the sets of the caches.
        .set HOP, 4096 + 3 * 64

bc_text
bc_align 4K
first:
bc_repeat pages - 1
.rept 32
        jmp . + HOP
        .skip 11, 0xcc
.endr
        .skip HOP - 16 * 32, 0xcc
bc_end
        .set slot, 1
.rept 31
        jmp first + 16 * slot
        .skip 11, 0xcc
        .set slot, slot + 1
.endr
        ret
