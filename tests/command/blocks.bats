# Machine code in hexadecimal, and basic blocks that were lifted from programs.
# shellcheck disable=SC2016 # the $ names are jq's
load ../support/common

# Each line has a block's instruction count after --block has adapted it, and the block.
X86_BLOCKS='1 add rax, [rbx + 16]
3 mov rax, [r8]; mov rax, [rax + 8]; mov [rax + rcx * 8], r9
2 mov rax, [rdi]; add rdi, 4096
2 add [rdi], rax; add rdi, rsi
2 push rax; push rbx
2 top: paddd xmm0, xmm1; dec rcx; jnz top
2 pop rbx; pop rbp; ret
3 test eax, eax; je elsewhere; inc ebx
3 mov edi, offset message; call puts
2 movaps xmm0, [rip + 0x12345]; mov rax, [rip + counter]
3 mov rax, [0x10]; mov [0x76540000], rax; mov [0x10000000], rax
3 mov rax, fs:0; mov [rax - 8], rbx; mov gs:0x10, rax
2 movabs rax, 0x7ffff7dd0000; mov [rax], rbx
1 div rcx
3 mov [rdi], rax; ldmxcsr [rdi]; divsd xmm0, xmm1
1 div bl
3 xor edx, edx; mov eax, ebx; div dword ptr [rdi + 4]
1 movaps xmm0, [rsp + 8]
2 fld qword ptr [rdi]; fstp qword ptr [rsi]
4 mov rax, [rdi]; lea rcx, [rax + 8]; mov [rdi], rcx; mov [rax], rbx
3 mov rax, [rbx]; mov qword ptr [rbx], 0; mov rcx, [rax]
2 prefetcht0 [r9 + 64]; prefetchw [r10]'

ARM_BLOCKS='2 ldr x3, [x9, 16]; ldr x4, [x3, x5, lsl 3]
3 top: ldr q0, [x2], 16; str q0, [x3], 16; subs x4, x4, 1; b.ne top
1 stp x29, x30, [sp, -16]!
1 ldp x29, x30, [sp], 16; ret
2 ldr x0, [x7]; add x7, x7, 4096
3 cbz x0, elsewhere; adrp x1, counter; ldr x1, [x1, :lo12:counter]
2 bl puts
2 prfm pldl1keep, [x3, 64]; prfm pstl1keep, [x4, x5]
2 mrs x0, tpidr_el0; str x1, [x0, 16]
3 ldr x0, constant; blr x0; add x1, x1, 1'

# list_blocks TABLE: sets `blocks` to the options, and `counts` to a JSON array.
list_blocks() {
    local text
    blocks=()
    while read -r _ text; do blocks+=(-a "$text"); done <<<"$1"
    counts=$(cut -d' ' -f1 <<<"$1" | jq -sc .)
}

@test "--hex and files of blocks give a result for each block, and an error for each bad line" {
    printf '\xef\xbb\xbf48 0F AF C0 # imul\r\n\r\n4801c0,25.0\r\n,100\r\nzz\r\n480f\r\n90' >blocks.hex
    printf 'hex,throughput\n4801c0,25\n' >blocks.csv
    create_counting_assembler
    PATH=$PWD/bin:$PATH run -1 barecount run --hex '\x48\x0f\xaf\xc0' blocks.hex blocks.csv \
        --placements 1 -o out.json
    [[ ! -e runs ]]
    assert_records out.json 'results | map([.kernel, if .passes > 0 then "" else .status end]) == [
        ["480fafc0", ""], ["480fafc0", ""], ["4801c0", ""], ["blocks.hex:4", "skipped"],
        ["blocks.hex:5", "error"], ["blocks.hex:6", "error"], ["90", ""], ["4801c0", ""]]'
    assert_usage_error 'give it to --hex' run -a 480fafc0
    assert_usage_error 'odd number of digits' run --hex 480
    assert_usage_error 'end inside' run --hex 480f
    echo 'no bytes' >text.hex
    assert_usage_error 'text.hex:1: expected a hexadecimal digit' run text.hex
}

@test "--block measures lifted code on the host, and says what it changed" {
    list_blocks "$X86_BLOCKS"
    run barecount run --block --placements 1 --samples 3 -o out.json "${blocks[@]}"
    assert_records out.json 'results | all(.passes > 0 and .basic_block.flush_denormals)'
    assert_records out.json 'results | map(.basic_block) |
        .[0] == {changes: [], values: "pointers", pages: 1, rewound: false, flush_denormals: true}
        and .[2].rewound and .[2].pages <= 8 and .[3].values == "small indexes" and
        .[5].changes == ["closing branch removed"] and
        .[-1].pages == 2 and
        .[8].changes == ["callee replaced by a return", "undefined: message, puts"]'
    run barecount report out.json
    assert_contains "$output" 'block: closing return removed; registers rewound'
}

@test "--block labels or refuses a cost that is not the block's own" {
    run -1 barecount run --block --placements 1 --samples 3 -o out.json -a 'fld1' -a 'syscall' \
        -a 'xor eax, eax; mov rbx, [rax]' -a 'ret' -a 'mov ecx, 0x1000000; rep stosb'
    assert_records out.json 'results | map(.status) == ["noisy", "error", "fault", "skipped", "error"]
        and (.[0].message | test("x87 stack")) and (.[4].message | test("more than 256 pages"))
        and (.[2].message | test("--block") | not)'
}

@test "a fault or timeout of lifted code suggests --block" {
    run -1 barecount run --timeout 0.05 -o out.json -a 'add rax, [rbx + 16]' -a 'div rcx' -a ret \
        -a '1: dec rcx; jnz 1b' -a ud2
    assert_records out.json 'results | map(.message | test("try --block")) ==
        [true, true, true, true, false]'
}

@test "basic blocks give exact instruction counts in a booted image" {
    list_blocks "$X86_BLOCKS"
    run barecount run --on qemu:skylake --block -o out.json "${blocks[@]}"
    assert_records out.json 'results | map(.counts.instructions.value) == $counts' \
        --argjson counts "$counts"
}

@test "basic blocks give exact instruction counts on AArch64" {
    require_aarch64
    list_blocks "$ARM_BLOCKS"
    run barecount run --arch aarch64 --on qemu --ring 3 --block -o out.json "${blocks[@]}" \
        --hex 'f9400000 d65f03c0'
    assert_records out.json 'results | map(.counts.instructions.value) == $counts + [1] and
        .[7].basic_block.pages == 2' \
        --argjson counts "$counts"
}
