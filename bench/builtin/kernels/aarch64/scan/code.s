bc_about "600 jumps over 150 KiB of code, which miss the instruction caches"

bc_body
.rept 600
        b 1f
        .fill 63, 4, 0xd503201f
1:
.endr
