bc_about "mwait in the C-state that hint asks for, until a timer wakes the core after so many nanoseconds"
bc_requires monitor
bc_param nap, 1000000
bc_param hint, 0

bc_body
        mov rax, r14
        xor ecx, ecx
        xor edx, edx
        monitor
        mov eax, offset hint
        bc_sleep nap, mwait
