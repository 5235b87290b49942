bc_about "reads a system register"
bc_requires ring0
bc_figure "rdmsr", "cycles", "lowest()"

bc_init
        mov ecx, 0xc0000102             # KERNEL_GS_BASE, which every 64-bit CPU has

bc_body
        rdmsr
