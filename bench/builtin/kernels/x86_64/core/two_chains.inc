# The frame of the kernels that size an out-of-order structure. Nothing retires until the long
# dependency chain ends. The short chain overlaps with it only while the structure holds all the
# instructions between them, so the time per copy rises where the structure is full.
.macro long_chain length=24
# The square root of the largest double below 1 is that number, and has the full latency.
bc_init
        movabs rax, 0x3fefffffffffffff
        movq xmm0, rax
        movq xmm1, rax

bc_body
.rept \length
        sqrtsd xmm0, xmm0
.endr
.endm

.macro short_chain
.rept 8
        sqrtsd xmm1, xmm1
.endr
        lfence                          # without it the next copy stalls, at any size
.endm
