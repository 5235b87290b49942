bc_about "packed multiplies, adds, shuffles and a division"

bc_init
        mov eax, 0x3f800000
        movd xmm5, eax
        pshufd xmm5, xmm5, 0

bc_body
        mulps xmm0, xmm5
        addpd xmm1, xmm6
        paddd xmm2, xmm6
        pshufd xmm3, xmm6, 0x1b
        divps xmm4, xmm5
