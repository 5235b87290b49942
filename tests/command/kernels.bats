#!/usr/bin/env bats
# From users' source to results, on this machine's own processor.
# shellcheck disable=SC2016,SC2154 # $ is for jq and the assemblers; bats sets $stderr
load ../support/common

# assert_measured ARGUMENT...: every kernel runs, and passes its own check.
assert_measured() {
    barecount run --samples 3 --warm-up 1 --format json "$@" >out.json
    assert_records out.json 'results | length > 0 and all(.status == "ok" or .status == "noisy")'
}

# assert_rejected MESSAGE ARGUMENT...: running the job is a usage error.
assert_rejected() {
    assert_usage_error "$1" run "${@:2}"
}

show_code() {
    { barecount run --samples 1 --show-code "$@" >/dev/null; } 2>&1
}

@test "every built-in kernel runs, and has a description and a source" {
    barecount run '*' --samples 3 --warm-up 1 --placements 1 --timeout 60 --format json >out.json
    assert_records out.json 'results | length >= 20 and all(.status | IN("ok", "noisy", "skipped"))'
    assert_records out.json 'results | map(select(.kernel | test("^(latency|throughput|selftest)/"))) | all(.passes > 0)'
    assert_records out.json 'results[] | select(.kernel == "noise") | .outputs.longest_gap.value > 0'
    run -0 barecount list kernels memory
    assert_contains "$output" 'memory/latency          a chase'
    assert_contains "$output" '-p size=4K..256M?1K'
    run -2 barecount list kernels latency/imull
    assert_contains "$output" 'the nearest is latency/imul'
}

@test "a copy of a built-in kernel is the same code" {
    barecount list kernels memory/latency --show-code >copy.s
    assert_measured memory/latency copy.s -p size=16K
    assert_records out.json 'results | .[0].code_hash == .[1].code_hash and .[1].kernel == "copy.s"'
}

@test "the pointer chase visits every line before it repeats" {
    barecount list kernels memory/latency --show-code >chase.s
    cat >>chase.s <<'END'
bc_check
        bc_set rdi, lines
        mov rbx, rdi
        bc_set rax, size
1:      mov rbx, [rbx]
        sub rax, 64
        cmp rbx, rdi
        jne 1b
END
    assert_measured chase.s -p size=64,128,192,4K,49K,1M,3M
}

@test "the examples run with the command copied out of the checkout" {
    cp "$ROOT/build/barecount" "$ROOT"/examples/*.{c,h,s,asm} .
    mkdir scratch
    TMPDIR=$PWD/scratch ./barecount run --samples 3 --format json ./*.c ./*.s ./*.asm >out.json
    assert_records out.json 'results | all(.status | IN("ok", "noisy", "skipped"))'
    assert_records out.json 'results[] | select(.kernel == "./hash.c") | .work == 4096 and .unroll <= 2'
    assert_records out.json 'results[] | select(.kernel == "./sort.c") | .unroll == 1'
    ./barecount run --samples 3 --format json "$ROOT/examples/zlib/compress.c" -l z -p size=4K >out.json
    assert_records out.json 'results[0] | .passes > 0 and .outputs.packed_size.value < 4096'
    rmdir scratch
}

@test "an assembler's error or warning shows the user's statement" {
    assert_rejected $'no such instruction: `imull rax\'\n    imull rax' -a 'nop; imull rax; nop'
    assert_rejected '--init: Error' --init 'mov rax' -a nop
    printf 'nop\n\n  add rax, rbx, rcx\n' >bad.s
    assert_rejected $'bad.s:3: Error: number of operands mismatch for `add\'\n    add rax, rbx, rcx' bad.s
    printf '#define R rax\nnop\nadd R, R, R\n' >bad.S
    assert_rejected 'bad.S:3: Error' bad.S
    printf 'nop\nnopp\n' >bad.asm
    assert_rejected 'bad.asm:2: error' bad.asm
    run --separate-stderr -0 barecount run --samples 1 -a nop -a 'mov al, 300' -a 'inc rax'
    assert_contains "$stderr" $'shortened to 0x2c\n    mov al, 300'
}

@test "source that would silently measure other code is rejected" {
    assert_rejected $'\'raxx\' is not a register, a label or a declared name\n    mov rbx, raxx' \
        -a 'nop; mov rbx, raxx'
    assert_rejected "write 'offset n'" -a 'add rax, [n]' -p n=1
    assert_rejected 'mixes AT&T syntax (%rax) and Intel syntax (rbx)' -a 'add %rax, rbx'
    assert_rejected 'bc_set' -a 'bc_buffer b, 4K; mov rax, [b]'
    assert_rejected 'register or an operator' -a 'bc_param word, 1; mov rax, [r14 + word]'
    assert_rejected 'defined twice' -a 'bc_param n, 1; n: nop'
    assert_rejected 'init stage' --init 'back: nop' -a 'jmp back'
    assert_rejected 'not in .data' -a 'nop; .data; bc_align 64; .quad 0'
    printf 'helper: ret\nbc_body\ncall helper\n' >early.s
    assert_rejected 'before the first stage' early.s
    printf 'bc_init\n.text\nnop\nbc_body\n.text\nnop\n' >twice.s
    assert_rejected 'instead of .text' twice.s
    printf 'bc_init\nnop\n' >none.s
    assert_rejected 'no code to measure' none.s
    assert_rejected '--init is for' --init nop latency/add
    assert_rejected '--cflags is for' --cflags -O3 -a nop
}

@test "an invalid directive is rejected with the cause" {
    assert_rejected 'bc_repeat has no bc_end' -a 'bc_repeat 2; nop'
    assert_rejected 'has no bc_end' -a 'bc_repeat 2; bc_repeat 2; nop; bc_end'
    assert_rejected 'bc_end has no bc_repeat' -a 'nop; bc_end'
    assert_rejected "no parameter 'm'" -a 'bc_repeat m; nop; bc_end'
    assert_rejected 'NAME, VALUES' -a 'bc_param size'
    assert_rejected 'eax is not a 64-bit' -a 'bc_set eax, 1'
    assert_rejected 'not a known CPU feature' -a 'bc_requires avx3; nop'
}

@test "input that exceeds a limit is rejected" {
    truncate -s 17M big.bin big.s
    assert_rejected 'larger than the limit' big.bin
    assert_rejected 'larger than the limit' big.s
    assert_rejected 'at most 16 MiB' -a '.zero 17 << 20'
    assert_rejected 'as was stopped' -a '.skip 1 << 32, 1'
    assert_rejected 'at most 256 MiB' -a 'mov rax, [x]; .lcomm x, 1 << 29'
    assert_rejected 'at most 4096 code and data fragments' -a '.rept 3000; bc_align 2; .endr'
}

@test "the directives mean the same in GNU as and NASM" {
    printf 'abc' >input.txt
    cat >same.s <<'END'
bc_param n, 0,3
bc_buffer space, n * 8 + 8, 64K
bc_input text, "input.txt"
bc_output iterations, nop
bc_output found
bc_work n + 1, step
bc_single
bc_body
bc_repeat n
        inc rbx
bc_align 16
        inc rbx
bc_end
        lea rax, [iterations]
        mov [rax], rbx
bc_check
        bc_set rbx, text_size
        bc_set rcx, text
        mov al, [rcx + rbx - 1]
        lea rdx, [found]
        mov [rdx], al
        bc_set rax, space
        and eax, 0xffff
END
    cp same.s same.asm
    assert_measured same.s same.asm
    assert_records out.json 'results | map([.params.n, .work, .outputs.iterations.value, .outputs.found.value])
        == [[0, 1, 0, 99], [3, 4, 6, 99], [0, 1, 0, 99], [3, 4, 6, 99]]'
}

@test "bc_check runs in every placement, so each has the outputs that it writes" {
    cat >check.s <<'END'
bc_output checked
bc_body
        nop
bc_check
        lea rsi, [checked]
        mov byte ptr [rsi], '@'
        mov eax, 1              # write(2, &checked, 1)
        mov edi, 2
        mov edx, 1
        syscall
        xor eax, eax
END
    barecount run check.s --placements 3 --format json >out.json 2>marks
    (($(tr -cd @ <marks | wc -c) >= 3))
    assert_records out.json 'results[0].outputs.checked.value == 64'
}

@test "code in .text stays in the stage where it was written" {
    printf '%s\n' bc_init .data 'seven: .quad 7' .text 'mov rbx, [rip + seven]' \
        bc_body 'mov [rip + seen], rbx' 'xor ebx, ebx' 'bc_output seen' bc_single >back.s
    assert_measured back.s
    assert_records out.json 'results[0].outputs.seen.value == 7'
}

@test "the assemblers keep the encodings as written" {
    printf 'mov r10, 1\nl: jc l\n' >typed.asm
    run -0 show_code typed.asm -a 'mov r10, 1'
    assert_contains "$output" '49 ba 01 00 00 00 00 00 00 00'
    assert_contains "$output" '72 fe'
    assert_contains "$output" '49 c7 c2 01 00 00 00'
}

@test "a source's encoding, line endings and name do not change its code" {
    printf 'bc_param n, 2\nbc_repeat n\nadd rax, rbx\nbc_end\n' >clean.s
    { printf '\xef\xbb\xbf' && sed 's/$/\r/' clean.s; } >'with space.S'
    iconv -f UTF-8 -t utf-16 clean.s >WIDE.ASM
    printf '\x48\x01\xd8' >raw.BIN
    assert_measured clean.s 'with space.S' WIDE.ASM raw.BIN -a 'add rax, rbx'
    assert_records out.json 'results | map(.code_hash) | (.[:3] | unique | length) == 1 and .[3] == .[4]'
}

@test "many snippets share one assembler run, but not labels or errors" {
    create_counting_assembler
    for i in $(seq 300); do echo "-a 'loop: add rax, $i; jc loop; 1: jc 1b'"; done >many
    PATH=$PWD/bin:$PATH barecount image @many --init 'top: nop' -o many.efi
    (($(wc -l <runs) == 3))
    assert_rejected $'\'loop\' is not a register, a label or a declared name\n    jmp loop' \
        @many -a 'jmp loop' -a nop
    assert_rejected 'jc 1b' -a '1: nop' -a 'jc 1b'
    assert_measured -a 'a: nop; jc a' -a 'a: jc a' && mv out.json together.json
    assert_measured -a 'a: jc a'
    [[ $(jq -s '.[2].code_hash' together.json) == "$(jq -s '.[1].code_hash' out.json)" ]]
}

@test "a C kernel has static data, more files, flags, libgcc and a check" {
    mkdir source
    printf 'hello' >source/word.txt
    echo 'int triple(int x) { return FACTOR * x; }' >triple.c
    printf 'global seven\nseven: mov eax, 7\nret\n' >seven.asm
    echo 'int triple(int), seven(void);' >source/helpers.h
    cat >source/main.c <<'END'
#include <barecount.h>
#include <string.h>
#include "helpers.h"
BC_PARAM(n, "5");
BC_INPUT(word, "word.txt");
BC_OUTPUT(answer, "things");
static const char *const names[] = {"no", "hello"};
static volatile unsigned __int128 wide = (unsigned __int128)1 << 70;
static volatile double half = 0.5;
void bc_body(void)
{
    BC_PAUSE();
    answer = triple(n) + seven() + wide / (wide >> 3) + __builtin_sqrt(half * 8);
    BC_RESUME();
}
bool bc_check(void)
{
    return word_size == 5 && memcmp(word, names[n % 2], word_size) == 0;
}
END
    for flags in -O0 '-O3 -fPIC -g -flto -ffunction-sections'; do
        assert_measured source/main.c --link triple.c --link seven.asm --cflags "-DFACTOR=3 $flags -O1"
        assert_records out.json 'results[0].outputs.answer.value == 15 + 7 + 8 + 2'
    done
    run -1 barecount run source/main.c --link triple.c --link seven.asm --cflags -DFACTOR=3 -p n=4
    assert_contains "$output" check
}

@test "a C kernel that does not compile or link is rejected with the cause" {
    echo 'int main(void) { return 0; }' >main.c
    assert_rejected 'define void bc_body' main.c
    assert_rejected 'multiple definition' main.c --link main.c
    printf 'void bc_body(void)\n{\n    x++;\n}\n' >typo.c
    assert_rejected 'typo.c:3:5: error' typo.c
}

@test "memcpy, memmove, memset and memcmp agree with plain loops" {
    assert_measured "$ROOT/tests/kernels/strings.c" --timeout 120
}
