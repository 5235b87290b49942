bc_about "a fixed loop of about 100 microseconds, and the longest gap in it"
bc_survey
bc_single
bc_output longest_gap, ticks

# Each turn reads the clock and waits for 32 multiplies: about 100 cycles on any core.
bc_body
        mov r9, [rip + longest_gap]
        mov ecx, 3000
        rdtsc
        shl rdx, 32
        lea r8, [rax + rdx]
1:
.rept 32
        imul rbx, rbx
.endr
        rdtsc
        shl rdx, 32
        add rax, rdx
        mov rdx, rax
        sub rdx, r8
        mov r8, rax
        cmp rdx, r9
        cmovg r9, rdx
        dec ecx
        jnz 1b
        mov [rip + longest_gap], r9
