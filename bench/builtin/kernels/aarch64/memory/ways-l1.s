bc_about "a chase through lines that all fall in one set of the first cache"
bc_param lines, 1..40?1
// A way of this cache has up to 16 KiB, and may be indexed by physical address.
bc_buffer memory, (lines * 16K + 2M - 1) / 2M * 2M

bc_rise 50
bc_figure "L1D associativity", "ways", "step(1)", "l1d.ways"
bc_confirm "L1D associativity", l1d_cache_refill

.include "pointer_chase.inc"

pointer_chase lines, 16384
