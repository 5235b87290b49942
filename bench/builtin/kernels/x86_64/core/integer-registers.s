bc_about "two slow chains, and writes to an integer register between them"
bc_param padding, 0,40
bc_param writes, 16..768?1
# The registers that an idle SMT sibling holds vary with the last program on it.
bc_figure "Integer rename registers", "", "step(1, 0) + margin(0 if isolated else 8) if step(1, 0) - step(1, 40) < 20 else unknown('another structure fills first')"
bc_confirm "Integer rename registers", de_dis_dispatch_token_stalls1.int_phy_reg_file_token_stall
bc_confirm "Integer rename registers", de_dis_dispatch_token_stalls1.int_phy_reg_file_rsrc_stall
bc_confirm "Integer rename registers", de_dispatch_stall_cycle_dynamic_tokens_part1.int_phy_reg_file_rsrc_stall

.include "two_chains.inc"

long_chain
# The control: padding takes reorder buffer entries, but no integer register.
# If it moves the step, the limit is not the integer register file.
bc_repeat padding
        andps xmm12, xmm13
bc_end
# LEA writes no flags, and with two registers it cannot be folded at rename.
bc_repeat writes
        lea ecx, [rax + rbx]
bc_end
short_chain
