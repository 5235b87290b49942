#!/usr/bin/env bats
# Kernels for AArch64, from every kind of source. QEMU counts their instructions exactly.
# shellcheck disable=SC2034 # common.bash reads it
BOOT_ARCH=aarch64
load ../support/common

run_on_arm() {
    barecount run --arch aarch64 --on qemu --format json --samples 2 "$@" >out.jsl
}

# assert_rejected MESSAGE ARGUMENT...: building an AArch64 image of the job is a usage error.
assert_rejected() {
    assert_usage_error "$1" image --arch aarch64 -o out.efi "${@:2}"
}

@test "both architectures have the same built-in kernels, and each runs on Arm" {
    diff <(barecount list kernels --arch x86_64) <(barecount list kernels --arch aarch64)
    assert_contains "$(barecount list kernels latency/imul --arch aarch64 --show-code)" 'mul x0, x0, x1'
    run_on_arm latency throughput portrait selftest noise || (($? == 1))
    assert_records out.jsl 'results | map(select(.kernel != "selftest/cycles" and .status != "skipped")) | all(.fault == null and .counts.instructions.value > 0)'
    assert_records out.jsl 'results | INDEX(.kernel) | map_values(.counts.instructions.value)
        | [.["latency/imul", "latency/store-load", "throughput/imul", "branch/call", "memory/latency"]]
        == [1, 2, 12, 2, 1] and (.["branch/random"] | . > 2 and . < 3)'
    assert_records out.jsl 'results | INDEX(.kernel)["selftest/instructions"].counts.instructions.expect.verdict == "pass"'
}

@test "the kernels for several cores run on Arm, where SSBD clears PSTATE.SSBS on each" {
    printf '%s\n' 'bc_output state' bc_once 'mrs x0, s3_3_c4_c2_6; bc_set x1, state; str x0, [x1]' bc_body nop >ssbs.s
    run_on_arm ssbs.s cores --cpus 0-1 -p size=16K -p delay=8 --timeout 60 --speculation ssbd=on \
        --on qemu:neoverse-n1
    assert_records out.jsl '(results[:2] | map(.outputs.state.value)) == [0, 0] and machine.state.ssbd == "on"'
    assert_records out.jsl 'results | all(.status | IN("ok", "noisy")) and any(.kernel == "cores/latency")
        and (map(select(.kernel == "cores/bandwidth"))[0].counts.instructions.value == 1 + 64 * 7)'
    assert_records out.jsl 'results[-1] | .with.loaded and .counts.instructions.value == 3 and .with_rate.value > 0'
}

@test "assembly, raw code and C run on Arm, and an out-of-range operand is an error" {
    echo abc >input.txt
    cp "$ROOT/tests/kernels/aarch64.S" all.S
    printf '\x1f\x20\x03\xd5\x00\x00\x01\x8b' >two.bin
    cat >wide.c <<'END'
#include <barecount.h>
static volatile unsigned __int128 big = (unsigned __int128)7 << 100, small = 7;
static volatile long double third = 1;
static _Atomic int calls;
void bc_body(void) { BC_PAUSE(); calls++; BC_RESUME(); }
bool bc_check(void) { return calls && big / small >> 100 == 1 && (int)(third / 3 * 300.5L) == 100; }
END
    printf '#include <barecount.h>\nvoid bc_body(void) {}\nbool bc_check(void) { return false; }\n' >wrong.c
    printf 'bc_requires sve2\nnop\n' >sve.s
    run_on_arm all.S two.bin wide.c "$ROOT"/examples/{hash,sort,tile}.c "$ROOT/tests/kernels/strings.c" \
        --cflags '-DSPACE=280 -DMIDDLE=100' -p size=64 -p far=70000 --timeout 100 wrong.c sve.s \
        -a 'movz x2, :abs_g0:far' -a 'tbz x2, 0, 1f; bc_repeat far; nop; bc_end; 1:' \
        -a 'ldr x2, 1f; b 2f; 1: .quad 5; 2:' -p n=8 --show-code 2>listing || (($? == 1))
    assert_records out.jsl 'results | map(.status) == [range(7) | "ok"] + ["error", "skipped", "error", "error", "ok"]'
    assert_records out.jsl 'results | map(.counts.instructions.value) | .[0:2] == [15, 2] and .[11] == 2'
    assert_records out.jsl 'results | (.[9].message | test("far does not fit")) and (.[10].message | test("32 KiB"))'
    assert_contains "$(<listing)" 'add x0, x0, x1'
    assert_contains "$(<listing)" 'bc_pause'
    assert_contains "$(<listing)" 'fmla v'
}

@test "invalid AArch64 code is rejected with the cause" {
    printf 'abcde' >odd.bin
    echo nop >nasm.asm
    assert_rejected 'have 4 each' odd.bin
    assert_rejected 'NASM is only for x86_64' nasm.asm
    assert_rejected 'use bc_set instead' -a 'ldr x0, =0x123456789'
    assert_rejected 'use adrp' -a 'adr x0, cell; .data; cell: .quad 0'
    assert_rejected 'load it with bc_set' -a 'bc_buffer area, 64; adrp x0, area'
    assert_rejected 'a number is used as the address' -a 'bc_rank rank, ranks; bl rank'
    assert_rejected "'avx2' is not a known CPU feature" -a 'bc_requires avx2; nop'
    assert_rejected 'is a register' -a 'bc_param sp, 1; nop'
}
