bc_about "finds the fewest lines that push one line out of the second cache"
bc_param attempt, 1,2,3,4
bc_buffer memory, 2049 * 4K
bc_output ways

# No stride picks one set of this cache: hashes and a host's pages get in the way. So the set-up
# searches for such lines by timing, and leaves 0 if that fails. Two attempts must agree.
bc_figure "L2 associativity", "ways", "consensus('ways')", "l2.ways"

        .set POOL, 2048
        .set FILLERS, 32                # always loaded, to empty the set of the first cache
        .set MOST, FILLERS + 64

        .bss
        .balign 4096
list:   .zero POOL * 8

# One line of each page, in a jumbled order. RDI is the target, in the last page.
bc_once
        bc_set rdi, memory + 0x840
        bc_set rax, attempt
        and eax, 7
        shl eax, 7
        add rdi, rax
        lea rsi, [rip + list]
        xor eax, eax
        xor ecx, ecx
1:      imul eax, eax, 1664525
        add eax, 1013904223
        and eax, POOL - 1
        imul rdx, rax, 4096
        add rdx, rdi
        mov [rsi + rcx * 8], rdx
        inc ecx
        cmp ecx, POOL
        jb 1b
        add rdi, POOL * 4096

# RBP is half way between the times of a hit and a miss, which must be a tenth apart.
        mov ebx, POOL
        call time_target
        mov ebp, eax
        mov ebx, FILLERS
        call time_target
        imul ecx, eax, 11
        imul edx, ebp, 10
        cmp edx, ecx
        jb done
        add ebp, eax
        shr ebp, 1

# The shortest start of the list that evicts the target ends with a line of its set. Each such line
# joins the R12 lines at the front, until those are enough. A mistake only adds a harmless one.
        mov r12d, FILLERS
gather: mov r13d, r12d
        mov r14d, POOL
1:      lea ebx, [r13 + r14]
        shr ebx, 1
        call time_target
        cmp eax, ebp
        cmovae r14d, ebx
        cmovb r13d, ebx
        lea eax, [r13 + 1]
        cmp eax, r14d
        jb 1b
        call swap
        inc r12d
        cmp r12d, MOST
        ja done
        mov ebx, r12d
        call time_target
        cmp eax, ebp
        jb gather
        call time_target
        cmp eax, ebp
        jb gather

# The ways are the lines without any one of which the target stays.
        dec r12d
        mov ebx, r12d
        mov r13d, r12d
1:      call swap
        call time_target
        cmp eax, ebp
        jb 2f
        call time_target
        cmp eax, ebp
2:      adc qword ptr [rip + ways], 0
        call swap
        dec r13d
        jns 1b
done:

bc_body
        mov rax, [rip + ways]

bc_text
swap:   mov rax, [rsi + r12 * 8]
        xchg rax, [rsi + r13 * 8]
        mov [rsi + r12 * 8], rax
        ret

# The ticks of 64 loads of the target, each after laps of the first RBX lines. With enough laps, a
# full set gives the target up under any policy.
time_target:
        xor r8d, r8d
        mov r9d, 64
1:      lea r10d, [rbx + 512]
2:      xor ecx, ecx
3:      mov rax, [rsi + rcx * 8]
        mov rax, [rax]
        inc ecx
        cmp ecx, ebx
        jb 3b
        sub r10d, ebx
        ja 2b
        mov rax, [rdi - 0x800]          # brings its page into the TLB
        lfence
        rdtsc
        mov r11d, eax
        lfence
        mov rax, [rdi]
        lfence
        rdtsc
        sub eax, r11d
        mov edx, 250                    # any more is an interrupt, or main memory
        cmp eax, edx
        cmova eax, edx
        add r8d, eax
        dec r9d
        jnz 1b
        mov eax, r8d
        ret
