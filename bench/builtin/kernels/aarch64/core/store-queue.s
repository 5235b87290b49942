bc_about "two slow chains, and stores between them"
bc_param padding, 0,40
bc_param stores, 8..320?1
bc_figure "Store queue", "entries", "step(1, 0) if step(1, 0) - step(1, 40) < 20 else unknown('another structure fills first')"

.include "two_chains.inc"

long_chain
// The control: padding takes reorder buffer entries, but no store queue entry.
// If it moves the step, the limit is not the store queue.
bc_repeat padding
        add x5, x3, x4
bc_end
bc_repeat stores
        str x3, [x0]
bc_end
short_chain
