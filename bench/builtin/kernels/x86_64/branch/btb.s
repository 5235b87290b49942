bc_about "a loop of jumps, each to the next 16-byte block"
bc_param jumps, 8..64K?4
bc_work jumps * (1 + 4K / jumps), jump
bc_rise 25
bc_figure "Taken branch latency", "cycles", "level(1)"
bc_figure "L1 BTB entries", "", "knee(1)"
# A jump that only the decoder finds takes over 6 cycles. A rise beyond that is some cache's.
bc_figure "Total BTB entries", "", "step(rises() - (level(rises()) > 6)) if highest() > 6 else unknown('no clear step')"
bc_confirm "Total BTB entries", baclears.any
bc_confirm "Total BTB entries", bp_de_redirect

# Enough laps that the call and the loop's last turn count for nothing.
bc_init
        bc_set rbx, jumps
        mov eax, 4096
        div rbx

bc_body
        lea ecx, [rax + 1]
        call first

bc_text
bc_align 64
first:
bc_repeat (jumps - 1) / 64
.rept 64
        jmp . + 16
        .skip 14, 0xcc
.endr
bc_end
bc_repeat (jumps - 1) % 64
        jmp . + 16
        .skip 14, 0xcc
bc_end
        dec ecx
        {disp32} jnz first
        ret
