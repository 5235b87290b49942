bc_about "a straight run of instructions that the core can take faster than it decodes them"
bc_param length, 384..12K?12
bc_work length / 12 * 12, instruction
bc_figure "Uop cache", "instructions", "step(1)"
bc_confirm "Uop cache", idq.mite_uops
bc_confirm "Uop cache", op_cache_hit_miss.op_cache_miss

# Every copy calls the same code, so its size is all that the caches see.
bc_body
        call code

# Twelve instructions in 32 bytes fill the cache's entries, and the longest run still fits an
# instruction cache of 32 KiB, which so cannot pass for this one. The 16-bit immediate stalls Intel's
# decoders, which might otherwise keep up.
bc_text
bc_align 64
code:
bc_repeat length / 12
        test ax, 0x1234
        mov ecx, [rsi]
        andps xmm0, xmm4
        add edx, ebx
        add r8d, ebx
        mov ecx, [rsi]
        andps xmm1, xmm4
        add ebp, ebx
        add r9d, ebx
        mov ecx, [rsi]
        andps xmm2, xmm4
        add r10d, ebx
bc_end
        ret
