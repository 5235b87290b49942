bc_about "calls within calls, and their returns"
bc_param depth, 4..192?1
bc_work depth, call
bc_figure "Return address stack", "entries", "knee(1)"
bc_confirm "Return address stack", branch-misses

bc_body
        bl first

// Each level has its own return address. With recursion, a stack that wraps would still be right.
bc_text
bc_align 64
first:
bc_repeat depth - 1
        str x30, [sp, -16]!
        bl 1f
        ldr x30, [sp], 16
        ret
bc_align 32
1:
bc_end
        ret
