bc_about "an atomic add, a fence, and a load that spans two lines and cannot be forwarded"

bc_body
        lock add [r14], eax
        mfence
        mov [r14 + 124], eax
        mov rbx, [r14 + 124]
