bc_about "two slow chains, and loads between them"
bc_param padding, 0,40
bc_param loads, 16..768?2
bc_figure "Load queue", "entries", "step(1, 0) if step(1, 0) - step(1, 40) < 20 else unknown('another structure fills first')"

.include "two_chains.inc"

long_chain
// The control: padding takes reorder buffer entries and registers, but no load queue entry.
// If it moves the step, the limit is not the load queue.
bc_repeat padding / 2
        add x5, x3, x4
        add v2.2d, v3.2d, v4.2d
bc_end
// A core may free a load's entry before retirement, once all older loads have completed.
// So the first two loads wait for the long chain, which gives them an offset of 0.
        fcvtzu x6, d0
        ldr x5, [x0, x6]
        ldr d2, [x0, x6]
// Both register files take the results, so that neither runs out early.
bc_repeat loads / 2 - 1
        ldr x5, [x0]
        ldr d2, [x0, 8]
bc_end
short_chain
