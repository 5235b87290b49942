#!/usr/bin/env bats
# The measured code matches the source, or else an error names the cause.
# shellcheck disable=SC2016 # $ is for jq and the assemblers
load ../support/common

# assert_rejected MESSAGE ARGUMENT...: building an image of the job is a usage error.
assert_rejected() {
    assert_usage_error "$1" image -o rejected.efi "${@:2}"
}

# Prints the instructions of the job's kernels, without their addresses and bytes.
show_instructions() {
    barecount image -o shown.efi --show-code "$@" 2>&1 | sed -nE 's/^ +[0-9a-f]+  ([0-9a-f]{2} )+ +//p'
}

# assert_outputs VALUES ARGUMENT...: the JSON array of each result's output `seen`.
assert_outputs() {
    barecount run --samples 3 --warm-up 1 --placements 1 --unroll 1 --loop 0 --format json "${@:2}" >out.json
    assert_records out.json "results | map(.outputs.seen.value) == $1"
}

# write_c_kernel FILE BODY [DEFINITIONS]
write_c_kernel() {
    printf '%s\n' '#include <barecount.h>' '#include <string.h>' 'BC_PARAM(n, "100");' \
        'BC_BUFFER(uint32_t, keys, "n * 4 + 64", "64");' "${3-}" "void bc_body(void) { $2 }" >"$1"
}

@test "a C body whose work the compiler removed is an error" {
    local sum='uint32_t sum = 0; for (int64_t i = 0; i < n; i++)'
    local -a cases=(
        "$sum sum += keys[i];" ''
        "$sum { sum += keys[i]; BC_BARRIER(); }" ''
        "$sum sum += keys[i]; BC_KEEP(n);" ''
        "$sum sum += keys[i]; calls++;" 'int calls;'
        "$sum sum += 3; BC_KEEP(sum);" ''
        "$sum copy[i % 64] = keys[i];" 'static uint32_t copy[64];'
        'uint32_t copy[8]; memcpy(copy, keys, sizeof(copy));' ''
        'strlen((char *)keys);' ''
        'hash(keys);' '__attribute__((noipa)) void hash(uint32_t *p) { for (int i = 0; i < 99; i++) *p * i; }'
        'for (uint32_t i = 1; i; i = keys[i]) continue;' ''
        'BC_KEEP(square(7));' 'static int square(int x) { return x * x; }'
        'int x = 1; for (int i = 0; i < 9; i++) x *= 3; sink = x;' 'volatile int sink;'
    )
    for ((index = 0; index < ${#cases[@]}; index += 2)); do
        write_c_kernel dead.c "${cases[index]}" "${cases[index + 1]}"
        assert_rejected BC_KEEP dead.c
    done
    write_c_kernel caller.c 'work(keys, n);' 'void work(uint32_t *, long);'
    echo 'void work(unsigned *p, long n) { unsigned s = 0; while (n--) s += p[n]; }' >work.c
    assert_rejected BC_KEEP caller.c --link work.c
}

@test "an empty C body is accepted, and so is one whose work remains" {
    local loop='for (int64_t i = 0; i < n; i++)'
    write_c_kernel empty.c ''
    write_c_kernel barrier.c 'int zero = 0; (void)n; BC_KEEP(zero); BC_BARRIER();'
    write_c_kernel call.c 'nothing();' '__attribute__((noipa)) void nothing(void) {}'
    write_c_kernel loop.c "$loop BC_BARRIER();"
    write_c_kernel fill.c "$loop keys[i] = 0;"
    write_c_kernel device.c "uint32_t last; $loop last = ((volatile uint32_t *)keys)[i];"
    write_c_kernel unrolled.c 'for (int i = 0; i < 4; i++) sink = i;' 'volatile int sink;'
    write_c_kernel store.c 'flag = 1;' 'int flag;'
    write_c_kernel discarded.c 'sum(keys);' '__attribute__((noipa)) int sum(uint32_t *p) { return p[0] + p[1]; }'
    write_c_kernel member.c "struct { int a, b; } pair; $loop { pair.a = keys[i] + 1; BC_KEEP(pair.a); }"
    barecount image ./*.c -o accepted.efi
    write_c_kernel dead.c "uint32_t sum = 0; $loop sum += keys[i];"
    barecount image dead.c --cflags -O0 -o accepted.efi
}

@test "BC_KEEP loads a value that is in memory, and takes any type" {
    write_c_kernel load.c 'BC_KEEP(keys[1]); BC_KEEP(((vector *)keys)[1]); BC_KEEP(record); BC_KEEP(record.bits);
        BC_KEEP(record.array); BC_KEEP(record.wide); BC_KEEP(keys[2] * 0.5);' \
        'typedef int vector __attribute__((vector_size(16)));
        struct { int bits : 3, array[9]; long double wide; } record;'
    run -0 show_instructions load.c --arch x86_64 --cflags '-std=c11 -pedantic -Wall -Werror'
    [[ $output =~ mov\ e..,\ \[r..\+0x04\] && $output =~ xmm.,\ \[r..\+0x10\] ]]
}

@test "a stage that would not run is an error" {
    write_c_kernel misspelt.c '' 'bool bc_chek(void) { return false; }'
    assert_rejected 'bc_chek is not a stage (the nearest is bc_check)' misspelt.c
    write_c_kernel unused.c '' 'static void BC_Init(void) {}'
    assert_rejected 'nearest is bc_init' unused.c
    echo 'static _Bool bc_check(void) { return 0; } void bc_body(void) {}' >static.c
    assert_rejected 'without static' static.c
    write_c_kernel empty.c ''
    echo '.globl bc_setup; bc_setup: ret' >linked.s
    assert_rejected 'bc_setup is not a stage' empty.c --link linked.s
    assert_rejected 'the label bc_check starts no stage' -a 'nop; bc_check: nop'
    printf 'nop\nbc_chek mov eax, 1\n' >label.asm
    assert_rejected 'nearest is bc_check' label.asm
}

@test "a linked global with a declared name is an error" {
    printf abc >input.txt
    write_c_kernel main.c 'seen = n;' 'BC_OUTPUT(seen, ""); BC_INPUT(text, "input.txt");'
    for name in n keys seen text_size; do
        echo "long $name = 6;" >global.c
        assert_rejected "'$name' is declared by a BC_ macro" main.c --link global.c
    done
    printf 'section .data\nglobal text\ntext: dq 1\n' >global.asm
    assert_rejected "'text' is declared" main.c --link global.asm
    echo 'static long n = 6; extern long text_size; long get(void) { return n++ + text_size; }' >own.c
    assert_outputs '[100]' main.c --link own.c
}

@test "a size word without ptr leaves the address as written" {
    mkdir source
    echo 'movzx eax, Word [r14+2]' >source/part.inc
    cat >source/words.S <<'END'
#define WIDE xmmword
.include "part.inc"
        mov rax, qword [r14+52]
again:  lock add DWORD[r14], 1; mov byte -8[r14], 1 # not this qword [r14]
        movaps xmm0, WIDE [r14]
        vmovaps ymm0, ymmword [r14]
        vaddps zmm0, zmm1, zmmword [r14]
        fld tbyte [r14]
        mov rax, fs:qword [8]
        jmp far [r14]
        mov rax, [r14 + qword]
        add rax, qword
END
    sed -E 's/(word|byte|WIDE|far)( ?\[| -8)/\1 ptr\2/gI; s/^\.include.*/movzx eax, word ptr [r14+2]/' \
        source/words.S >expected.S
    show_instructions source/words.S >actual.txt
    show_instructions expected.S | diff - actual.txt
    assert_contains "$(<actual.txt)" 'mov rax, [r14+0x34]'
    [[ $(show_instructions --init 'inc qword [r14]' -a 'dec byte [r14]') == $'inc [r14]\ndec [r14]' ]]
    assert_rejected 'an immediate needs no size' -a 'add eax, dword -1'
    assert_rejected '{disp32}' -a 'mov rax, [dword -8 + r14]'
    [[ $(show_instructions -a '.irp size, byte, Word; movzx eax, \size [r14]; .endr') == \
        $'movzx eax, byte ptr [r14]\nmovzx eax, word ptr [r14]' ]]
    assert_rejected "write 'ptr' after it" -a '.macro load x; mov rax, \x; .endm; load "qword [r14]"'
}

@test "a conditional on a parameter takes the branch for each value" {
    local header=$'bc_param mode, -1,1,2\nbc_output seen\nbc_body' store='mov qword [seen],'
    printf '%s\n' "$header" '.if mode == 1' "$store 10" '.elseif mode == 2' "$store 20" .else \
        "$store 30" .endif >direct.s
    sed 's/^\.elseif/#elif/; s/^\./#/' direct.s >preprocessed.S
    sed 's/^\.elseif/%elif/; s/^\./%/' direct.s >direct.asm
    printf '%s\n' "$header" '.macro choose value' "$store 30" '.if \value == 2' "$store 10" .endif \
        '.if \value == 3' "$store 20" .endif .endm '.set next, mode + 1' 'choose next' >macro.s
    sed 's/^\.macro.*/&\n.set copy, \\value + 1/; s/if \\value/if copy/; /^\.set next/d; s/choose next/choose mode/' \
        macro.s >argument.s
    printf '%s\n' "$header" 'next equ mode + 1' "$store 30" '%if next == 2' "$store 10" \
        '%elif next == 3' "$store 20" %endif >equ.asm
    printf '%s\n' '#if CHOICE == 1' '#define VALUE 10' '#elif CHOICE == 2' '#define VALUE 20' \
        '#else' '#define VALUE 30' '#endif' >choice.h
    printf '%s\n' '#include <barecount.h>' 'BC_PARAM(mode, "-1,1,2"); BC_OUTPUT(seen, "");' \
        '#define CHOICE mode' '#include "choice.h"' 'struct { int mode; } member;' \
        'void bc_body(void) { seen = VALUE + member.mode; }' >header.c
    assert_outputs '[range(7) | 30, 10, 20]' direct.s preprocessed.S direct.asm macro.s argument.s \
        equ.asm header.c
    assert_records out.json 'results[:3] | map([.kernel, .params.mode]) == [["direct.s", -1], ["direct.s", 1], ["direct.s", 2]]'
    assert_outputs '[range(3) | 20, 30]' direct.s preprocessed.S direct.asm -p MODE=2,7
}

@test "repeats, nested conditionals and snippets get each combination of values" {
    printf '%s\n' 'bc_param n, 0,3' 'bc_output seen' bc_body 'xor eax, eax' '%rep n' 'inc eax' %endrep \
        '%ifdef n' 'mov [seen], rax' %endif >repeat.asm
    assert_outputs '[0, 3]' repeat.asm
    assert_outputs '[0, 0, 0, 0, 100, 200, 102, 202]' -p a=0,1 -p b=0,2 -p c=100,200 \
        --init 'xor eax, eax; .if a == 1; bc_set rax, c; .rept b; inc eax; .endr; .endif' \
        -a 'bc_output seen; mov [seen], rax'
    assert_outputs '[16]' -p width=16 \
        -a 'bc_vector width; bc_output seen; .if width == 16; mov qword ptr [seen], width; .endif; nop'
    barecount run --samples 3 --format json -a 'bc_vector width; bc_output seen; bc_output linked
        bc_set rax, width; mov [linked], rax; xor eax, eax; .rept width; inc eax; .endr; mov [seen], rax' >out.json
    assert_records out.json 'results[0].outputs | .seen.value == .linked.value and .seen.value >= 16'
}

@test "a value that the assembler needs and cannot have is an error" {
    assert_rejected 'cannot be searched' -a '.if n == 1; nop; .endif; nop' -p 'n=1..64?1'
    assert_rejected "needs 'own' as a constant" -a 'bc_rank own; .if own == 0; nop; .endif; nop'
    assert_rejected 'at most 4096 combinations' -a '.rept n; nop; .endr' -p n=1..5000
    assert_rejected 'with n=2: ' -a '.if n == 2; .error "two"; .endif; nop' -p n=1,2
    assert_rejected 'outside the conditionals' -a '.if n == 2; bc_param m, 1; .endif; nop' -p n=1,2
}

@test "a source that needs no constant is assembled once, and may be searched" {
    create_counting_assembler
    PATH=$PWD/bin:$PATH barecount image -a 'bc_repeat n; add rax, offset n; bc_end' -p n=1..50 -o once.efi
    (($(wc -l <runs) == 1))
    barecount image -p 'n=1..64?1' -o searched.efi \
        -a '.macro step n, count; .if \n == 1; bc_repeat \count; nop; bc_end; .endif; .endm; step 1, n'
}

@test "variants are one kernel to figures, and run in an image on both architectures" {
    require_aarch64
    printf '%s\n' 'bc_param n, 1,3' 'bc_figure "Growth", "", "at(3) / at(1)"' bc_body '.rept n' nop .endr \
        '.if n == 3' nop .endif >both.s
    for arch in x86_64 aarch64; do
        barecount run both.s --arch $arch --on qemu --unroll 10 --samples 3 --format json >out.json
        assert_records out.json 'results | map(.counts.instructions.value) == [1, 4]'
        assert_records out.json 'map(select(.type == "figure")) | length == 1 and (.[0] | has("value"))'
    done
    write_c_kernel dead.c 'uint32_t sum = 0; for (int64_t i = 0; i < n; i++) sum += keys[i];'
    assert_rejected BC_KEEP dead.c --arch aarch64
}

@test "a jump across a directive is short if the target is in range" {
    printf '%s\n' 'bc_param gap, 2,4,128,256' 'bc_output seen' bc_body 'call first' 'lea rax, [last]' \
        'lea rbx, [first]' 'sub rax, rbx' 'mov [seen], rax' bc_text 'bc_align 4096' first: 'bc_repeat 8' \
        'jmp 1f' 'bc_align gap' 1: bc_end 'last: ret' >gap.s
    sed 's/jmp 1f/jmp short .next/; s/^1:/.next:/; s/,256//' gap.s >gap.asm
    sed 's/jmp short/jnz/' gap.asm >conditional.asm
    assert_outputs '[16, 32, 1024, 2048, 16, 32, 1024, 16, 32, 1024]' gap.s gap.asm conditional.asm
    sed 's/jmp/{disp32} jmp/' gap.s >near.s
    sed 's/jnz/jnz near/' conditional.asm >near.asm
    sed 's/jmp short/jmp/' gap.asm >default.asm
    assert_outputs '[64, 64, 64]' near.s near.asm default.asm -p gap=4
    sed 's/jmp 1f/2: jmp 1f; .skip 12 - (. - 2b)/' gap.s >padded.s
    assert_outputs '[96]' padded.s -p gap=4 2>warning.txt
    assert_contains "$(<warning.txt)" 'keeps its near form'
    run -1 barecount run -a 'jrcxz 1f; bc_repeat 200; nop; bc_end; 1:'
    assert_contains "$output" 'short jump'
}

@test "a fault after a shortened jump has the offset that --show-code gives" {
    run -1 barecount run -a 'jmp 1f; bc_align 1; 1: jz 2f; nop; 2: ud2' --format json
    assert_records <(echo "$output") 'results[0].fault.offset == 8'
}

@test "concatenated files with byte-order marks are read" {
    printf '\xef\xbb\xbfinc rax\r\n\xef\xbb\xbfinc rbx\xef\xbb\xbfinc rcx' | tee joined.asm joined.S >joined.s
    for file in joined.*; do
        [[ $(show_instructions "$file") == $'inc rax\ninc rbx\ninc rcx' ]]
    done
    { echo nop && echo nop | iconv -t utf-16le; } >appended.s
    assert_rejected 'save all of it as UTF-8' appended.s
}
