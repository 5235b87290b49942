bc_about "writes back and empties caches that hold next to nothing"
bc_skip "Arm has no instruction that empties all caches"

bc_body
        nop
