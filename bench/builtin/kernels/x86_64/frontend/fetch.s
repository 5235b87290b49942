bc_about "NOPs in a straight line: the bytes of code that reach the core"
bc_param size, 8K,128K
bc_work size, byte
bc_figure "Fetch bandwidth, 8K", "B/cycle", "1 / at(8K)"
bc_figure "Fetch bandwidth, 128K", "B/cycle", "1 / at(128K)"

# Every copy calls the same code, so its size is all that the caches see.
bc_body
        call code

bc_text
bc_align 64
code:
bc_repeat size / 64
.rept 8
        .nops 8
.endr
bc_end
        ret
