bc_about "goes to user mode, and comes back by a system call"
bc_requires ring0
bc_figure "syscall and sysret", "cycles", "lowest()"

        .set EFER, 0xc0000080
        .set EFER_SCE, 1
        .set STAR, 0xc0000081
        .set LSTAR, 0xc0000082
        .set FMASK, 0xc0000084

# The harness puts these registers back after each run, however it ends. In its GDT, ring 0's code
# and data are followed by ring 3's data and code.
bc_init
        mov edx, cs
        lea eax, [rdx + 8 + 3]
        shl eax, 16
        or edx, eax
        xor eax, eax
        mov ecx, STAR
        wrmsr
        xor edx, edx
        mov ecx, FMASK
        wrmsr
        lea eax, [rip + handler]
        mov ecx, LSTAR
        wrmsr
        mov ecx, EFER
        rdmsr
        or eax, EFER_SCE
        wrmsr
        pushfq
        pop r11                         # sysret takes the flags from here: interrupts stay off

bc_body
        call round_trip

bc_text
round_trip:
        lea rcx, [rip + user]
        sysretq
user:   syscall
handler:
        ret
