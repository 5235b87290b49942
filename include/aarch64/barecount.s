// The directives that are code for AArch64. They follow those of directives.s.

.macro bc_pause
        .inst 0x0000b513, 0x0000f0b5
.endm
.macro bc_resume
        .inst 0x0000b513, 0x0000e0b5
.endm
.macro bc_append name:req
        bc.note "append \name"
        .inst 0x0000a5b5
        .long \name
.endm

// Always four instructions, since the value is not known until the target links the kernel.
.macro bc_set register:req, value:vararg
        movz \register, #:abs_g3:\value
        movk \register, #:abs_g2_nc:\value
        movk \register, #:abs_g1_nc:\value
        movk \register, #:abs_g0_nc:\value
.endm

// Borrows the virtual timer from the timeout. Its interrupt ends the wait although it is masked, and
// goes away again, after a moment, once the timer has its deadline back.
.macro bc_sleep nanoseconds:req, instruction=wfi
        bc_requires ring0
        bc_set x16, \nanoseconds
        mrs x17, cntfrq_el0
        mul x16, x16, x17
        bc_set x17, 1000000000
        udiv x16, x16, x17
        msr daifset, #2
        mrs x17, cntvct_el0
        add x16, x16, x17
        mrs x17, cntv_cval_el0
        msr cntv_cval_el0, x16
        isb
        \instruction
        msr cntv_cval_el0, x17
        isb
        mov x16, #1000
.Lbc.pending\@:
        mrs x17, isr_el1
        tbz x17, #7, .Lbc.awake\@
        sub x16, x16, #1
        cbnz x16, .Lbc.pending\@
.Lbc.awake\@:
        msr daifclr, #2
.endm
