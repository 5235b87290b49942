bc_about "a chain of 8-byte stores, each read by a 4-byte load some bytes into it"
bc_param skew, 0,4,6

# At 0, a core that renames memory skips the store buffer. At 6, the store has only half the bytes.
bc_figure "Store forwarding", "cycles", "at(4)"
bc_figure "Store forwarding stall", "cycles", "at(6)"

bc_body
        mov [r14], rax
        mov eax, [r14 + skew]
