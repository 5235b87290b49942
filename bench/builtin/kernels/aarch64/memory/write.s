bc_about "writes a buffer from start to end"
bc_param size, 16K,128K,4M,256M
bc_vector width
bc_param prefetch, 0
bc_output vector, byte

bc_figure "Write bandwidth, 16K", "GB/s", "rate(16K) / 1e9"
bc_figure "Write bandwidth, 128K", "GB/s", "rate(128K) / 1e9"
bc_figure "Write bandwidth, 4M", "GB/s", "rate(4M) / 1e9"
bc_figure "Write bandwidth, 256M", "GB/s", "rate(256M) / 1e9"

.include "bandwidth.inc"

bandwidth_kernel stores=1
