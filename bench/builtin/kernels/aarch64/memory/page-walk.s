bc_about "a chase through 8,192 lines, close together or each in a 4 KiB page of its own"
bc_param stride, 64,20544
bc_buffer memory, 8192 * stride, 4K, 4K

// Both take the same room in the caches, so the difference is the walk.
bc_figure "Page walk latency", "cycles", "at(20544) - at(64)"

.include "pointer_chase.inc"

pointer_chase 8192, stride
