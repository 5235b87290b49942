bc_about "halts the core, until a timer wakes it after so many nanoseconds"
bc_param nap, 1000000

bc_body
        bc_sleep nap
