bc_about "a chase through 128 flushed lines at a fixed stride, or for 0 in a jumbled order"
bc_param stride, 0,64,256,512,1K,2K,4K,16K,64K,256K
bc_buffer memory, (128 * (stride + 4160) + 2M - 1) / 2M * 2M
bc_work 128, load
bc_single

// The longest of these strides at which prefetching saves a third of the wait.
bc_figure "Stride prefetcher (to 256K)", "byte", "256K if 1.5 * at(256K) < at(0) else 64K if 1.5 * at(64K) < at(0) else 16K if 1.5 * at(16K) < at(0) else 4K if 1.5 * at(4K) < at(0) else 2K if 1.5 * at(2K) < at(0) else 1K if 1.5 * at(1K) < at(0) else 512 if 1.5 * at(512) < at(0) else 256 if 1.5 * at(256) < at(0) else 64 if 1.5 * at(64) < at(0) else 0"

// Line N is followed by line (N * X8 + 1) % 128.
bc_init
        bc_set x0, memory
        bc_set x1, stride
        mov x8, 1
        cbnz x1, 1f
        mov x1, 4160
        mov x8, 77
1:      mov x2, x0
        mov x3, 128
2:      dc civac, x2
        add x2, x2, x1
        subs x3, x3, 1
        b.ne 2b
        dsb sy

// One instruction does all the loads, since prefetchers tell streams apart by it. It reads zeros.
bc_body
1:      mul x2, x3, x1
        ldr x2, [x0, x2]
        madd x3, x3, x8, x2
        add x3, x3, 1
        ands x3, x3, 127
        b.ne 1b
