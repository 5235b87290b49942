bc_about "8 stores to one line of the first-level cache"
bc_work 8, store

bc_body
.irp word, 0, 1, 2, 3, 4, 5, 6, 7
        str x2, [x0, 8 * \word]
.endr
