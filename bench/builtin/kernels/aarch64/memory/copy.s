bc_about "copies half a buffer to the other half; bytes read and written both count"
bc_param size, 16K,128K,4M,256M
bc_vector width
bc_param prefetch, 0
bc_output vector, byte

bc_figure "Copy bandwidth, 16K", "GB/s", "rate(16K) / 1e9"
bc_figure "Copy bandwidth, 256M", "GB/s", "rate(256M) / 1e9"

.include "bandwidth.inc"

bandwidth_kernel loads=1, stores=1, granule=1024
