bc_about "an atomic add, a fence, and a load that spans two lines and cannot be forwarded"

bc_body
        ldaxr w2, [x0]
        stlxr w3, w2, [x0]
        dmb ish
        str w2, [x0, 124]
        ldur x4, [x0, 124]
