bc_about "asks the CPU what it is"
# In a guest it is an exit, whose cost follows the host's load.
bc_figure "cpuid", "cycles", "lowest() * (1 + margin(0 if isolated else 0.02))"

# Under a hypervisor this is an exit and a return.
bc_body
        xor eax, eax
        xor ecx, ecx
        cpuid
