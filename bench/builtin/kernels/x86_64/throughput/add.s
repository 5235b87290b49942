bc_about "8 independent adds"
bc_work 8, add

bc_init
        mov ebx, 1

bc_body
.irp register, rax, rcx, rdx, r8, r9, r10, r11, r12
        add \register, rbx
.endr
