bc_about "two slow chains, and writes to vector registers between them"
bc_param padding, 0,40
bc_param writes, 16..768?1
# An idle SMT sibling can hold 16 more registers, as the last program on it left them.
bc_figure "Vector rename registers", "", "step(1, 0) + margin(0 if isolated else 16) if step(1, 0) - step(1, 40) < 20 else unknown('another structure fills first')"
bc_confirm "Vector rename registers", de_dis_dispatch_token_stalls1.fp_reg_file_rsrc_stall

.include "two_chains.inc"

long_chain
# The control: padding takes reorder buffer entries, but no vector register.
# If it moves the step, the limit is not the vector register file.
bc_repeat padding
        lea ecx, [rax + rbx]
bc_end
# The short chain and the last of the long one are nine of the writes.
bc_repeat (writes - 9) / 8
.irp number, 2, 3, 4, 5, 6, 7, 8, 9
        andps xmm\number, xmm10
.endr
bc_end
bc_repeat (writes - 9) % 8
        andps xmm11, xmm10
bc_end
short_chain
