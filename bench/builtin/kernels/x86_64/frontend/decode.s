bc_about "short instructions: too many for a uop cache, but few enough for the instruction cache"
bc_param size, 28K
bc_work size, instruction
bc_figure "Decode width", "per cycle", "1 / lowest()"

# Every copy calls the same code, so its size is all that the caches see.
bc_body
        call code

bc_text
bc_align 64
code:
bc_repeat size / 64
.rept 64
        nop
.endr
bc_end
        ret
