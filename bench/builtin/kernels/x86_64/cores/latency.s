bc_about "a cache line's round trip between two cores, for each pair of --cpus"
bc_team pairs
bc_rank me
bc_shared line, 4K
bc_work 2, hop

bc_init
        bc_set rsi, line
        bc_set rdx, me

# Rank 0 sets the word and waits. Rank 1 clears it when it is set, and never waits.
# A pause would add to the time, so it comes only after far longer than any real round trip.
bc_body
        test edx, edx
        jnz 2f
        mov dword ptr [rsi], 1
        mov ecx, 4096
1:      cmp dword ptr [rsi], 0
        je 3f
        dec ecx
        jns 1b
        pause
        jmp 1b
2:      cmp dword ptr [rsi], 0
        je 3f
        mov dword ptr [rsi], 0
3:
