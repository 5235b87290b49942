bc_about "600 jumps over 150 KiB of code, which miss the instruction caches"

bc_body
.rept 600
        jmp 1f
        .skip 251, 0x90
1:
.endr
