bc_about "copies half a buffer to the other half with non-temporal stores"
bc_param size, 16K,128K,4M,256M
bc_vector width
bc_output vector, byte

bc_figure "Non-temporal copy", "GB/s", "rate(256M) / 1e9"

.include "bandwidth.inc"

bandwidth_kernel loads=1, stores=1, temporal=0, granule=1024
