bc_about "writes a buffer from start to end"
bc_param size, 16K,128K,4M,256M
bc_vector width
bc_param prefetch, 0
bc_output vector, byte
# A copy of the body goes through the whole buffer, or else the next of equal parts of up to 8 MiB.
bc_work ((size - 1) / ((size - 1) / 8M + 1) + 512) / 512 * 512, byte
bc_buffer bytes, ((size - 1) / ((size - 1) / 8M + 1) + 512) / 512 * 512 * ((size - 1) / 8M + 1)

bc_figure "Write, 16 KiB", "GB/s", "rate(16K) / 1e9"
bc_figure "Write, 128 KiB", "GB/s", "rate(128K) / 1e9"
bc_figure "Write, 4 MiB", "GB/s", "rate(4M) / 1e9"
bc_figure "Write, 256 MiB", "GB/s", "rate(256M) / 1e9"

        .data
        .balign 8
part:   .quad 0
whole:  .quad 0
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
        shr rax, 9
        inc rax
        shl rax, 9
        mov [rip + part], rax
        imul rcx, rax
        mov [rip + whole], rcx

bc_init
        bc_set rsi, bytes
        mov rax, [rip + position]
        add rax, rsi
        mov rbx, [rip + whole]
        lea rdi, [rsi + rbx]
        pcmpeqd xmm0, xmm0              # some caches take short cuts with zeros
bc_repeat width / 32 % 2
        vinsertf128 ymm0, ymm0, xmm0, 1
bc_end
bc_repeat width / 64
        vshufi32x4 zmm0, zmm0, zmm0, 0
bc_end

.macro turn width, v, register
.set at, 0
.rept 512 / \width
        \v\()movaps [rax + at], \register
.set at, at + \width
.endr
.endm

bc_body
        mov rcx, [rip + part]
        add rcx, rax
        call turns
        cmp rax, rdi
        jb 1f
        mov rax, rsi
1:

bc_finish
        sub rax, rsi
        mov [rip + position], rax

# All copies share one loop, so that a prefetcher which goes by instruction sees one stream.
bc_text
bc_align 64
turns:
bc_repeat 16 / width
        turn 16, , xmm0
bc_end
bc_repeat width / 32 % 2
        turn 32, v, ymm0
bc_end
bc_repeat width / 64
        turn 64, v, zmm0
bc_end
bc_repeat prefetch
.irp line, 0, 1, 2, 3, 4, 5, 6, 7
        prefetcht0 [rax + 4096 + \line * 64]
.endr
bc_end
        add rax, 512
        cmp rax, rcx
        jb turns
        ret
