bc_about "a chase through one line in each of some large pages"
bc_param pages, 8..128?1
bc_param page, 2M
// Each line is 4,160 bytes further into its page, so that the first cache holds them all.
bc_buffer memory, pages * page + (pages - 1) * 4160 / page * page, page, page

bc_figure "L1 DTLB, 2 MiB pages", "entries", "knee(1) if figure('Huge pages in TLB') else unknown('the TLB holds 2 MiB pages in pieces')", "dtlb1.2m.entries"
bc_figure "L1 DTLB miss, 2 MiB pages", "cycles", "level(0) - level(1) if figure('Huge pages in TLB') else unknown('the TLB holds 2 MiB pages in pieces')"
bc_confirm "L1 DTLB, 2 MiB pages", l1d_tlb_refill

.include "pointer_chase.inc"

pointer_chase pages, "page + 4096 + 64"
