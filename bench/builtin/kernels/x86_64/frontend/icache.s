bc_about "a mispredicted call to each 64-byte line of code, in turn"
bc_param size, 14K..192K?1K
bc_work size / 64, call
bc_figure "L1I size", "byte", "step(1)", "l1i.size"
bc_confirm "L1I size", l2_rqsts.all_code_rd
bc_confirm "L1I size", l2_request_g1.cacheable_ic_read

        .data
state:  .quad 0x9e3779b97f4a7c15

# All sizes use about as many slots in all: too many for a uop cache, and much the same load on the
# BTB.
bc_init
        mov rax, [rip + state]
        movabs rbx, 6364136223846793005
        bc_set r9, size - 64
        and r9, -64
        lea r10, [lines]
        mov rdi, r10
bc_repeat 1 + 224K / (size + 1K)
        cmp r8, 16
        adc r8, 0                       # the slots of a line that are in use
bc_end

bc_body
        call lap

bc_finish
        mov [rip + state], rax

# A predicted branch lets the core fetch ahead, which on Zen 3 hides L2 altogether. So each call goes
# to a random slot of its line, chosen a turn before. The laps run downwards, against the prefetcher.
bc_text
bc_align 64
lap:
        mov rcx, r9
1:      mov r11, rdi
        imul rax, rbx
        add rax, 1
        mov rdx, rax
        shr rdx, 32
        imul rdx, r8
        shr rdx, 32
        lea rdi, [r10 + rcx]
        lea rdi, [rdi + 4 * rdx]
        call r11
        sub rcx, 64
        jae 1b
        ret

bc_align 64
lines:
bc_repeat size / 64
.rept 16
        ret
        .skip 3, 0xcc
.endr
bc_end
