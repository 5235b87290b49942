bc_about "writes a system register with the value that it has"
bc_requires ring0
bc_figure "wrmsr", "cycles", "lowest()"

bc_init
        mov ecx, 0xc0000102             # KERNEL_GS_BASE, which only swapgs uses
        rdmsr

bc_body
        wrmsr
