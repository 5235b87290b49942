bc_about "writes back and empties caches that hold next to nothing"
bc_requires ring0
bc_single
bc_figure "wbinvd", "cycles", "lowest()"

# Otherwise the first sample would pay for all that earlier kernels left behind.
bc_once
        wbinvd

bc_body
        wbinvd
