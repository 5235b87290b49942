bc_about "two slow chains, and additions between them that wait for the first"
bc_param padding, 0,40
bc_param waiting, 8..384?1
bc_figure "Integer scheduler", "entries", "step(1, 0) if step(1, 0) - step(1, 40) < 20 else unknown('another structure fills first')"

.include "two_chains.inc"

long_chain
// The control: padding takes reorder buffer entries and registers, but issues at once.
// If it moves the step, the limit is not the scheduler.
bc_repeat padding
        add x5, x3, x4
bc_end
        fmov x6, d0
bc_repeat waiting
        add x5, x6, x3
bc_end
short_chain
