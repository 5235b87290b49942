bc_about "two slow chains, and writes to an integer register between them"
bc_param padding, 0,40
bc_param writes, 16..768?1
// The registers that an idle SMT sibling holds vary with the last program on it.
bc_figure "Integer rename registers", "", "step(1, 0) + margin(0 if isolated else 8) if step(1, 0) - step(1, 40) < 20 else unknown('another structure fills first')"

.include "two_chains.inc"

long_chain
// The control: padding takes reorder buffer entries, but no integer register.
// If it moves the step, the limit is not the integer register file.
bc_repeat padding
        add v2.2d, v3.2d, v4.2d
bc_end
// The divisions are four of the writes.
bc_repeat writes - 4
        add x5, x3, x4
bc_end
short_chain
