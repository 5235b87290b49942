bc_about "a burst of 512-bit multiply-adds, after more of them or after 1 ms of none"
bc_param cold, 0,1
bc_requires avx512f
bc_single
bc_figure "Cold AVX-512 takes", "x", "at(1) / at(0)"

# Intel's cores turn the upper lanes off after about 0.7 ms without use.
bc_init
bc_repeat cold
        mov ecx, 1500000
1:      imul rax, rax
        dec ecx
        jnz 1b
bc_end
bc_repeat 2 - 2 * cold
        call burst
bc_end

bc_body
        call burst

bc_text
bc_align 64
burst:
        mov ecx, 6144
1:
.irp number, 0, 1, 2, 3, 4, 5, 6, 7
        vfmadd231pd zmm\number, zmm8, zmm9
.endr
        dec ecx
        jnz 1b
        vzeroupper
        ret
