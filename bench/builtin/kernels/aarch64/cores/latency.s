bc_about "a cache line's round trip between two cores, for each pair of --cpus"
bc_team pairs
bc_rank me
bc_shared line, 4K
bc_work 2, hop

bc_init
        bc_set x0, line
        bc_set x1, me
        mov w2, 1

// Rank 0 sets the word and waits. Rank 1 clears it when it is set, and never waits.
// A yield would add to the time, so it comes only after far longer than any real round trip.
bc_body
        cbnz x1, 2f
        str w2, [x0]
        mov w4, 4096
1:      ldr w3, [x0]
        cbz w3, 3f
        subs w4, w4, 1
        b.pl 1b
        yield
        b 1b
2:      ldr w3, [x0]
        cbz w3, 3f
        str wzr, [x0]
3:
