bc_about "a chase through lines that all fall in one set of the first cache"
bc_param lines, 1..40?1
# A way of this cache is no larger than a page. A wider stride would also fill one set of the TLB.
bc_buffer memory, lines * 4K

bc_rise 50
bc_figure "L1D associativity", "ways", "step(1)", "l1d.ways"
bc_confirm "L1D associativity", mem_load_retired.l1_miss
bc_confirm "L1D associativity", mem_load_uops_retired.l1_miss
bc_confirm "L1D associativity", l2_request_g1.rd_blk_l

.include "pointer_chase.inc"

pointer_chase lines, 4096
