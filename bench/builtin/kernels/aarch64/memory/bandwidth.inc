// Prefetches the four cache lines from line `first` on, a page ahead of each stream.
.macro prefetch_lines first, loads, stores
.irp line, 0, 1, 2, 3
.if \loads
        prfm pldl1keep, [x0, 4096 + (\first + \line) * 64]
.endif
.if \stores && \loads
        prfm pstl1keep, [x6, 4096 + (\first + \line) * 64]
.elseif \stores
        prfm pstl1keep, [x0, 4096 + (\first + \line) * 64]
.endif
.endr
.endm

// One loop iteration: eight pairs of NEON vectors, or eight SVE vectors if `width` is above 16.
// Stores go to `destination`, and take `second` as the other register of a pair.
.macro move_vectors loads, stores, temporal, destination, second
bc_repeat 16 / width
.irp at, 0, 32, 64, 96, 128, 160, 192, 224
.if \loads
        ldp q0, q1, [x0, \at]
.endif
.if \stores && \temporal
        stp q0, \second, [\destination, \at]
.elseif \stores
        stnp q0, \second, [\destination, \at]
.endif
.endr
        add x0, x0, 256
.if \loads && \stores
        add x6, x6, 256
.endif
bc_end
bc_repeat 1 - 16 / width
.irp at, 0, 1, 2, 3, 4, 5, 6, 7
.if \loads
        ldr z0, [x0, \at, mul vl]
.endif
.if \stores && \temporal
        str z0, [\destination, \at, mul vl]
.elseif \stores
        stnt1b z0.b, p0, [\destination, \at, mul vl]
.endif
.endr
        addvl x0, x0, 8
.if \loads && \stores
        addvl x6, x6, 8
.endif
bc_end
.endm

// The code of the bandwidth kernels, which declare the parameters `size` and `width`.
//   loads       1 to load each vector
//   stores      1 to store each vector: with loads, to the second half of the buffer
//   temporal    0 for non-temporal stores; with 1 the kernel also declares `prefetch`
//   granule     the bytes of the buffer that one loop iteration covers: 512 for each stream
.macro bandwidth_kernel loads=0, stores=0, temporal=1, granule=512
// A copy of the body covers the whole buffer, or the next of its equal chunks of up to 8 MiB.
bc_work ((size - 1) / ((size - 1) / 8M + 1) + \granule) / \granule * \granule, byte
bc_buffer bytes, ((size - 1) / ((size - 1) / 8M + 1) + \granule) / \granule * \granule * ((size - 1) / 8M + 1)

        .data
        .balign 8
chunk_size:
        .quad 0
stream_size:
        .quad 0
position:
        .quad 0

        .arch_extension sve

bc_once
        bc_set x0, vector
        bc_set x1, width
        str x1, [x0]
        bc_set x1, size - 1
        lsr x2, x1, 23
        add x2, x2, 1
        udiv x1, x1, x2
        lsr x1, x1, 8 + \granule / 512
        add x1, x1, 1
        lsl x1, x1, 9
        mul x2, x2, x1
        bc_set x0, chunk_size
        stp x1, x2, [x0]
.if \loads
        bc_set x0, bytes
        movi v0.16b, 1                  // some caches optimize lines of zeros
1:      stp q0, q0, [x0], 32
        subs x2, x2, 32
        b.hi 1b
.endif

bc_init
        bc_set x1, bytes
        bc_set x7, chunk_size
        ldp x2, x3, [x7]
        ldr x0, [x7, 16]
        add x0, x0, x1
        add x4, x1, x3
.ifeq \loads
        movi v0.16b, 255                // some caches optimize lines of zeros
.endif
.ifeq \loads && \temporal
bc_repeat 1 - 16 / width
.ifeq \temporal
        ptrue p0.b
.endif
.ifeq \loads
        dup z0.b, -1
.endif
bc_end
.endif

bc_body
        add x5, x0, x2
.if \loads && \stores
        add x6, x0, x3
.endif
1:
.if \temporal
bc_repeat prefetch
        prefetch_lines 0, \loads, \stores
bc_end
bc_repeat prefetch * (width / 64)
        prefetch_lines 4, \loads, \stores
bc_end
.endif
.if \loads
        move_vectors \loads, \stores, \temporal, x6, q1
.else
        move_vectors \loads, \stores, \temporal, x0, q0
.endif
        cmp x0, x5
        b.lo 1b
        cmp x0, x4
        b.lo 2f
        mov x0, x1
2:

bc_finish
        sub x0, x0, x1
        str x0, [x7, 16]
.endm
