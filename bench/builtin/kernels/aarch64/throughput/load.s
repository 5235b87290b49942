bc_about "8 independent loads from the first-level cache"
bc_work 8, load

bc_body
.irp word, 0, 1, 2, 3, 4, 5, 6, 7
        ldr x2, [x0, 8 * \word]
.endr
