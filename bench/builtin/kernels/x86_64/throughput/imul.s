bc_about "12 independent multiplies"
bc_work 12, imul

bc_body
.irp register, rax, rbx, rcx, rdx, rsi, rdi, r8, r9, r10, r11, r12, r13
        imul \register, \register
.endr
