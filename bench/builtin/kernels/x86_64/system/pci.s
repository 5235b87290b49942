bc_about "reads a PCI Express function's identity from its configuration space"
bc_device config, pci
bc_output identity
bc_figure "PCIe configuration read", "ns", "lowest() / hz * 1e9"

# AMD requires that configuration space be read into EAX.
bc_init
        bc_set rsi, config
        mov eax, [rsi]
        mov [rip + identity], rax

bc_body
        mov eax, [rsi]
        lfence

# A function that does not answer reads as all ones.
bc_check
        xor eax, eax
        cmp dword ptr [rip + identity], -1
        sete al
