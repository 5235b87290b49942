bc_about "takes an exception in ring 0, and returns from it"
bc_requires ring0
bc_figure "Exception and eret", "cycles", "lowest()"

        .set EC_SVC, 0x15

        .data
        .balign 8
harness_vectors:
        .quad 0

// The harness puts VBAR back after each run, however it ends.
bc_once
        bc_set x2, harness_vectors
        mrs x3, vbar_el1
        str x3, [x2]

bc_init
        bc_set x2, vectors
        msr vbar_el1, x2
        isb

bc_body
        svc 0

// Every other exception goes on to the harness, which needs it to end a run or time it out.
bc_text
bc_align 2048
vectors:
.irp vector, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15
.org vectors + \vector * 128
.if \vector == 4
        mrs x4, esr_el1
        lsr w4, w4, 26
        cmp w4, EC_SVC
        b.ne 1f
        eret
.endif
1:      adrp x4, harness_vectors
        ldr x4, [x4, :lo12:harness_vectors]
        add x4, x4, \vector * 128
        br x4
.endr
