bc_about "floating-point multiply, each waiting for the one before"

bc_init
        mov eax, 1
        cvtsi2sd xmm0, eax
        movaps xmm1, xmm0

bc_body
        mulsd xmm0, xmm1
