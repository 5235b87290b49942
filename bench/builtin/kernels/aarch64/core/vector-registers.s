bc_about "two slow chains, and writes to vector registers between them"
bc_param padding, 0,40
bc_param writes, 16..768?1
// An idle SMT sibling can hold 16 more registers, as the last program on it left them.
bc_figure "Vector rename registers", "", "step(1, 0) + margin(0 if isolated else 16) if step(1, 0) - step(1, 40) < 20 else unknown('another structure fills first')"

.include "two_chains.inc"

long_chain
// The control: padding takes reorder buffer entries, but no vector register.
// If it moves the step, the limit is not the vector register file.
bc_repeat padding
        add x5, x3, x4
bc_end
// The last square root is one of the writes.
bc_repeat writes - 1
        add v2.2d, v3.2d, v4.2d
bc_end
short_chain
