bc_about "writes a buffer with non-temporal stores"
bc_param size, 16K,128K,4M,256M
bc_vector width
bc_output vector, byte

bc_figure "Non-temporal write", "GB/s", "rate(256M) / 1e9"

.include "bandwidth.inc"

bandwidth_kernel stores=1, temporal=0
