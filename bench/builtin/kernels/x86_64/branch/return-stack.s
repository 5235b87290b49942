bc_about "calls within calls, and their returns"
bc_param depth, 4..192?1
bc_work depth, call
bc_figure "Return address stack", "entries", "knee(1)"
bc_confirm "Return address stack", branch-misses

bc_body
        call first

# Each level has its own return address. With recursion, a stack that wraps would still be right.
bc_text
bc_align 64
first:
bc_repeat depth - 1
        call 1f
        ret
bc_align 32
1:
bc_end
        ret
