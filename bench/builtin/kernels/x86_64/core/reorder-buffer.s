bc_about "two slow chains, and a mix of instructions between them"
bc_param window, 32..1280?2
bc_figure "Reorder buffer", "entries", "step(1)"
bc_confirm "Reorder buffer", resource_stalls.rob
bc_confirm "Reorder buffer", de_dis_dispatch_token_stalls0.retire_token_stall
bc_confirm "Reorder buffer", de_dis_dispatch_token_stalls2.retire_token_stall
bc_confirm "Reorder buffer", de_dispatch_stall_cycle_dynamic_tokens_part2.retq

.include "two_chains.inc"

long_chain 20
# `window` runs from the end of one chain to the end of the other. NOPs would not do, since Zen 4
# fuses them, and any one kind of instruction would run out of something else first.
bc_repeat (window - 9) / 8
        lea ecx, [rax + rbx]
        andps xmm2, xmm4
        xor edx, edx
        xorps xmm5, xmm5
        lea ecx, [rax + rbx]
        andps xmm3, xmm4
        xor edx, edx
        mov [rsi], eax
bc_end
bc_repeat (window - 9) % 8
        lea ecx, [rax + rbx]
bc_end
short_chain
