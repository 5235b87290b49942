bc_about "takes an exception in ring 0, and returns from it"
bc_requires ring0
bc_figure "int3 and iret", "cycles", "lowest()"

        .set BREAKPOINT, 3 * 16

        .data
        .balign 16
table:  .zero 4096
pointer:
        .zero 10

# A copy of the harness's IDT, so that faults and timeouts still reach it. It loads its own again
# after each run, however that ends.
bc_once
        sidt [rip + pointer]
        movzx ecx, word ptr [rip + pointer]
        inc ecx
        mov rsi, [rip + pointer + 2]
        lea rdi, [rip + table]
        mov [rip + pointer + 2], rdi
        rep movsb
        lea eax, [rip + handler]
        mov [rip + table + BREAKPOINT], ax
        mov byte ptr [rip + table + BREAKPOINT + 4], 0  # no change of stack
        shr eax, 16
        mov [rip + table + BREAKPOINT + 6], rax

bc_init
        lidt [rip + pointer]

bc_body
        int3

bc_text
handler:
        iretq
