bc_about "short instructions: too many for a uop cache, but few enough for the instruction cache"
bc_param size, 28K
bc_work size / 4, instruction
bc_figure "Decode width", "per cycle", "1 / lowest()"

// Every copy calls the same code, so its size is all that the caches see.
bc_body
        bl code

// NOPs would fuse, and might then fit the uop cache.
bc_text
bc_align 64
code:
bc_repeat size / 16
        add x2, x8, x9
        ldr x3, [x0]
        add v0.2d, v2.2d, v3.2d
        add x4, x8, x9
bc_end
        ret
