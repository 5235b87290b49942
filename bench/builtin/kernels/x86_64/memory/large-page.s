bc_about "a chase through 448 lines of one 2 MiB page, close together or far apart"
bc_param stride, 64,4160
bc_buffer memory, 448 * stride, 2M, 2M

# In a guest, a TLB entry covers no more than the host's page. Lines far apart then miss the TLB.
bc_figure "Huge pages in TLB", "yes/no", "at(4160) < 1.2 * at(64)"

.include "pointer_chase.inc"

pointer_chase 448, stride
