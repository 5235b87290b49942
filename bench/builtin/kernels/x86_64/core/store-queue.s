bc_about "two slow chains, and stores between them"
bc_param padding, 0,40
bc_param stores, 8..320?1
bc_figure "Store queue", "entries", "step(1, 0) if step(1, 0) - step(1, 40) < 20 else unknown('another structure fills first')"
bc_confirm "Store queue", resource_stalls.sb
bc_confirm "Store queue", de_dis_dispatch_token_stalls1.store_queue_token_stall
bc_confirm "Store queue", de_dis_dispatch_token_stalls1.store_queue_rsrc_stall
bc_confirm "Store queue", de_dispatch_stall_cycle_dynamic_tokens_part1.store_queue_rsrc_stall

.include "two_chains.inc"

long_chain
# The control: padding takes reorder buffer entries, but no store queue entry.
# If it moves the step, the limit is not the store queue.
bc_repeat padding
        lea ecx, [rax + rbx]
bc_end
bc_repeat stores
        mov [rsi], eax
bc_end
short_chain
