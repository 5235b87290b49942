# The directives that are code for x86-64. They follow those of directives.s.

.macro bc_pause
        .quad 0xf0b513b1c2813f04
.endm
.macro bc_resume
        .quad 0xe0b513b1c2813f04
.endm
.macro bc_append name:req
        bc.note "append \name"
        .long 0xb5841f0f, \name
.endm

# movabs, spelt in bytes so that it works in both syntaxes. The note is a mistake to report.
.macro bc_set register:req, value:vararg
        .set .Lbc.number, 0
        .set .Lbc.found, 0
.irp known, rax,rcx,rdx,rbx,rsp,rbp,rsi,rdi,r8,r9,r10,r11,r12,r13,r14,r15,RAX,RCX,RDX,RBX,RSP,RBP,RSI,RDI,R8,R9,R10,R11,R12,R13,R14,R15
.irp spelling, \known, %\known
.ifc \register,\spelling
        .byte 0x48 + ((.Lbc.number >> 3) & 1), 0xb8 + (.Lbc.number & 7)
        .quad \value
        .set .Lbc.found, 1
.endif
.endr
        .set .Lbc.number, .Lbc.number + 1
.endr
.ifeq .Lbc.found
        bc.note "set \register"
.endif
.endm

        .intel_syntax noprefix

# The harness reads the time from the NOP. No interrupt is taken between sti and what follows it.
.macro bc_sleep nanoseconds:req, instruction=hlt
        bc_requires ring0
        .byte 0xcd, 0x81, 0x0f, 0x1f, 0x80
        .long \nanoseconds
        sti
        \instruction
        cli
.endm
