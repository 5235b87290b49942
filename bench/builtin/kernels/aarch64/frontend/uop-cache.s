bc_about "a straight run of instructions that the core can take faster than it decodes them"
bc_param length, 384..12K?12
bc_work length / 4 * 4, instruction
// A step from 28 KiB of code up may be the instruction cache's, on a core that has no uop cache.
bc_figure "Uop cache", "instructions", "step(1) if step(1) < 7K else unknown('no clear step')"

// Every copy calls the same code, so its size is all that the caches see.
bc_body
        bl code

bc_text
bc_align 64
code:
bc_repeat length / 4
        add x2, x8, x9
        ldr x3, [x0]
        add v0.2d, v2.2d, v3.2d
        add x4, x8, x9
bc_end
        ret
