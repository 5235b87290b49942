bc_about "a chase through one line in each of some 4 KiB pages"
bc_param pages, 8..448?1
# Nine pages apart, no two can share a TLB entry and they fill its sets evenly. The extra line does
# the same for the first cache, which holds them all.
bc_buffer memory, pages * (9 * 4K + 64), 4K, 4K

# The sets of a TLB overflow one by one, so its size is where the rise starts.
bc_figure "L1 DTLB", "entries", "knee(1)", "dtlb1.entries"
bc_figure "L1 DTLB miss", "cycles", "(level(2) if rises() > 1 else level(0)) - level(1)"
bc_confirm "L1 DTLB", dtlb_load_misses.stlb_hit
bc_confirm "L1 DTLB", ls_l1_d_tlb_miss.all

.include "pointer_chase.inc"

pointer_chase pages, "9 * 4096 + 64"
