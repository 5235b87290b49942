bc_about "reads a PCI Express function's identity from its configuration space"
bc_device config, pci
bc_output identity
bc_figure "PCIe configuration read", "ns", "lowest() / hz * 1e9"

bc_init
        bc_set x0, config
        bc_set x1, identity
        ldr w2, [x0]
        str x2, [x1]

// Each address waits for the read before it.
bc_body
        ldr w2, [x0]
        add x0, x0, x2, lsr 32

// A function that does not answer reads as all ones.
bc_check
        bc_set x1, identity
        ldr w2, [x1]
        cmn w2, 1
        cset x0, eq
