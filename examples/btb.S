// How many taken branches does the branch target buffer hold, and how does their spacing matter?
//
//     barecount run examples/btb.S
//     barecount image examples/btb.S -o btb.img
//
// The cycles per branch rise each time that a level of the BTB overflows. A wider spacing leaves
// the low address bits constant, so fewer sets are used and the rise comes sooner. Once `branches`
// times `spacing` exceeds an instruction cache, its misses add a rise of their own.
bc_about "a chain of taken branches, `spacing` bytes apart"
bc_param spacing, 8,32,128
bc_param branches, 32..16K?32
bc_work branches, branch
bc_rise 25
// The most branches that run at the speed of the first level.
bc_figure "Capacity, 8 bytes apart", "branches", "knee(1, 8)"
bc_figure "Capacity, 32 bytes apart", "branches", "knee(1, 32)"
bc_figure "Capacity, 128 bytes apart", "branches", "knee(1, 128)"

#ifdef __aarch64__
#define CALL bl
#define JUMP b
#else
#define CALL call
#define JUMP jmp
#endif

bc_body
        CALL chain

// At a fixed address, the branches use the same sets in every run. The call and the return are two
// of them.
bc_at 0xc000000
chain:
bc_repeat branches - 2
        JUMP 1f
        bc_align spacing
1:
bc_end
        ret
