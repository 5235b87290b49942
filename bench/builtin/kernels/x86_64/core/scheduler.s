bc_about "two slow chains, and additions between them that wait for the first"
bc_param padding, 0,40
bc_param waiting, 8..384?1
bc_figure "Integer scheduler", "entries", "step(1, 0) if step(1, 0) - step(1, 40) < 20 else unknown('another structure fills first')"
bc_confirm "Integer scheduler", resource_stalls.rs
bc_confirm "Integer scheduler", de_dispatch_stall_cycle_dynamic_tokens_part2.al_tokens

.include "two_chains.inc"

long_chain
# The control: padding takes reorder buffer entries and registers, but issues at once.
# If it moves the step, the limit is not the scheduler.
bc_repeat padding
        lea ecx, [rax + rbx]
bc_end
        movq rax, xmm0
bc_repeat waiting
        lea ecx, [rax + rbx]
bc_end
short_chain
