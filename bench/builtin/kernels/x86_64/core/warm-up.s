bc_about "a burst of vector multiply-adds, after more of them or after 1 ms of none"
bc_param cold, 0,1
bc_requires avx, fma
bc_single
bc_figure "Vector warm-up slowdown", "x", "at(1) / at(0)"

.include "warm_up.inc"

vector_burst ymm
