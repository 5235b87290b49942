# Loads, stores or copies 512 bytes, in vectors of `width` bytes. `v` is the VEX prefix.
.macro move_512_bytes width, v, register, loads, stores, temporal
.set at, 0
.rept 512 / \width
.if \loads
        \v\()movaps \register, [rax + at]
.endif
.if \stores && \loads && \temporal
        \v\()movaps [rdx + at], \register
.elseif \stores && \loads
        \v\()movntps [rdx + at], \register
.elseif \stores && \temporal
        \v\()movaps [rax + at], \register
.elseif \stores
        \v\()movntps [rax + at], \register
.endif
.set at, at + \width
.endr
.endm

# The code of the bandwidth kernels, which declare the parameters `size` and `width`.
#   loads       1 to load each vector
#   stores      1 to store each vector: with loads, to the second half of the buffer
#   temporal    0 for non-temporal stores; with 1 the kernel also declares `prefetch`
#   granule     the bytes of the buffer that one loop iteration covers: 512 for each stream
.macro bandwidth_kernel loads=0, stores=0, temporal=1, granule=512
# A copy of the body covers the whole buffer, or the next of its equal chunks of up to 8 MiB.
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

bc_once
        mov qword ptr [rip + vector], offset width
        bc_set rax, size - 1
        mov rcx, rax
        shr rcx, 23
        inc rcx
        xor edx, edx
        div rcx
        shr rax, 8 + \granule / 512
        inc rax
        shl rax, 9
        mov [rip + chunk_size], rax
        imul rcx, rax
        mov [rip + stream_size], rcx
.if \loads
        bc_set rdi, bytes
        mov al, 1                       # some caches optimize lines of zeros
        rep stosb
.endif

bc_init
        bc_set rsi, bytes
        mov rax, [rip + position]
        add rax, rsi
        mov rbx, [rip + stream_size]
        lea rdi, [rsi + rbx]
.ifeq \loads
        pcmpeqd xmm0, xmm0              # some caches optimize lines of zeros
bc_repeat width / 32 % 2
        vinsertf128 ymm0, ymm0, xmm0, 1
bc_end
bc_repeat width / 64
        vshufi32x4 zmm0, zmm0, zmm0, 0
bc_end
.endif

bc_body
        mov rcx, [rip + chunk_size]
        add rcx, rax
.if \loads && \stores
        lea rdx, [rax + rbx]
.endif
        call stream_loop
        cmp rax, rdi
        jb 1f
        mov rax, rsi
1:

bc_finish
.ifeq \temporal
        sfence
.endif
        sub rax, rsi
        mov [rip + position], rax

# All copies share one loop, so that a prefetcher indexed by instruction address sees one stream.
bc_text
bc_align 64
stream_loop:
bc_repeat 16 / width
        move_512_bytes 16, , xmm0, \loads, \stores, \temporal
bc_end
bc_repeat width / 32 % 2
        move_512_bytes 32, v, ymm0, \loads, \stores, \temporal
bc_end
bc_repeat width / 64
        move_512_bytes 64, v, zmm0, \loads, \stores, \temporal
bc_end
.if \temporal
bc_repeat prefetch
.irp line, 0, 1, 2, 3, 4, 5, 6, 7
        prefetcht0 [rax + 4096 + \line * 64]
.if \loads && \stores
        prefetcht0 [rdx + 4096 + \line * 64]
.endif
.endr
bc_end
.endif
        add rax, 512
.if \loads && \stores
        add rdx, 512
.endif
        cmp rax, rcx
        jb stream_loop
        ret
.endm
