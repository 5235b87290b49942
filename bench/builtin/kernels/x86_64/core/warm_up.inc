# A burst of multiply-adds on the registers `vector`0 to 9. With `cold`, about 1 ms of scalar code
# precedes it: Intel's cores power the upper lanes down after about 0.7 ms without use.
.macro vector_burst vector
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
        vfmadd231pd \vector\number, \vector\()8, \vector\()9
.endr
        dec ecx
        jnz 1b
        vzeroupper
        ret
.endm
