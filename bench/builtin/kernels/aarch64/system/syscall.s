bc_about "goes to user mode, and comes back by a system call"
bc_requires ring0
bc_figure "svc and eret", "cycles", "lowest()"

        .set EC_SVC, 0x15

// The harness puts VBAR back after each run, however it ends.
bc_once
        bc_set x2, harness_vectors
        mrs x3, vbar_el1
        str x3, [x2]

bc_init
        bc_set x2, vectors
        msr vbar_el1, x2
        isb
        bc_set x2, user
        mrs x3, daif                    // as a saved state: EL0, with the same masks

// An interrupt would overwrite ELR and SPSR on the way to eret, so they come in only at EL0.
bc_late_init
        msr daifset, 2

bc_body
        bl round_trip

// The call has masked them all, and the next sample would take that for the usual state.
bc_finish
        msr daif, x3

// Every other exception goes on to the harness, which needs it to end a run or time it out.
bc_text
bc_align 2048
vectors:
.irp vector, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15
.org vectors + \vector * 128
.if \vector == 8
        mrs x4, esr_el1
        lsr w4, w4, 26
        cmp w4, EC_SVC
        b.ne 1f
        ret
.endif
1:      adrp x4, harness_vectors
        ldr x4, [x4, :lo12:harness_vectors]
        add x4, x4, \vector * 128
        br x4
.endr

round_trip:
        msr elr_el1, x2
        msr spsr_el1, x3
        eret
user:   svc 0

        .data
        .balign 8
harness_vectors:
        .quad 0
