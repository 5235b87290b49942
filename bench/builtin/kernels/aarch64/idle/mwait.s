bc_about "mwait in the C-state that hint asks for, until a timer wakes the core after so many nanoseconds"
bc_param nap, 1000000
bc_param hint, 0
bc_skip "on Arm only firmware enters the deeper idle states: see idle/halt"
