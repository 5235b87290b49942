// Checks code at two distant addresses, and reports a physical address, on both architectures.
bc_param origin, 0x1000000000
bc_param step, 1,3
bc_buffer page, 4K
bc_alias again, page
bc_physical physical, page
bc_output reported

#ifdef __aarch64__
bc_body
        bl near_code
bc_check
        bc_set x1, physical
        bc_set x2, reported
        str x1, [x2]
        bl near_code
        bc_set x1, again
        ldr x0, [x1]
        bc_set x2, origin + 6 * step
        sub x0, x0, x2
bc_at 0xc000ffc
near_code:
        bc_set x1, page
        bc_set x2, distant
        br x2
bc_at origin
distant: adr x0, distant
bc_repeat 2
bc_repeat 3
        add x0, x0, #step
bc_end
bc_end
        str x0, [x1]
        ret
#else
bc_body
        call near_code
bc_check
        bc_set rax, physical
        mov [rip + reported], rax
        call near_code
        bc_set rbx, again
        mov rax, [rbx]
        bc_set rbx, origin + 6 * step
        sub rax, rbx
bc_at 0xc000ffc
near_code:
        bc_set rbx, page
        bc_set rax, distant
        jmp rax
bc_at origin
distant: lea rax, [rip + distant]
bc_repeat 2
bc_repeat 3
        add rax, step
bc_end
bc_end
        mov [rbx], rax
        ret
#endif
