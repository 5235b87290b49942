#!/usr/bin/env bats
# --variant: its options, its results, and the gate of `run` and `report`.
# shellcheck disable=SC2016 # the $ names are jq's
load ../support/common

write_loop_kernel() {
    cat >loop.c <<'END'
#include <barecount.h>
#ifndef FACTOR
#define FACTOR 1
#endif
BC_PARAM(count, "10,20");
BC_WORK("count", "byte");
void bc_body(void)
{
    for (long i = 0; i < FACTOR * count; i++)
        BC_KEEP(i);
}
END
}

@test "each result names its variant and its time, in every format, and compare matches by variant" {
    write_loop_kernel
    barecount run loop.c latency/add --variant old= --variant new=-DFACTOR=2 --placements 16 -o out.json
    assert_records out.json 'results | map([.index, .variant, .params.count]) ==
        [[0, "old", 10], [1, "new", 10], [2, "old", 20], [3, "new", 20], [4, null, null]]'
    assert_records out.json 'results[:4] | map(has("ratio")) == [false, true, false, true] and
        all(.first_variant == "old" and .placements.count == 16 and .time.unit == "ns" and
            .rate.unit == "GB/s" and (.rate.value * .time.value / .work - 1 | fabs) < 1e-3)'
    run -0 barecount report out.json
    grep -Eq '^ +20 +new +~?[0-9]' <<<"$output"
    assert_contains "$output" 'ratios with their intervals'
    assert_contains "$output" ' baseline'
    assert_contains "$output" ' GB/s'
    barecount report out.json --format csv | grep -Eq ',cycles,.*,GB/s,new,[0-9.]+,[0-9.]+,(yes|no)(,|$)'
    barecount compare out.json out.json --all --only cycles -o changes.json
    assert_records changes.json 'map(select(.type == "change") | [.variant, .percent]) ==
        [["old", 0], ["new", 0], ["old", 0], ["new", 0], [null, 0]]'
}

@test "a booted run gates on instructions, saves its results on failure, and report gates again" {
    write_loop_kernel
    run -1 barecount run loop.c -p count=20 --on qemu --variant old= --variant same= \
        --variant "new=--cflags '-D FACTOR=2'" --placements 12 --fail-above 2 -o out.json
    assert_records out.json 'results | all(has("time") | not) and
        .[1].ratio.value == 1 and .[2].ratio.rounds == 12 and (.[2].ratio.value -
        .[2].counts.instructions.value / .[0].counts.instructions.value | fabs) < 1e-5'
    assert_records out.json 'map(select(.type == "change") | [.variant, .what, .gate]) ==
        [["new", "instructions", "fail"]]'
    run -0 barecount report out.json --fail-above 150
    assert_contains "$output" 'The gate of 150.0% is passed'
    [[ $output != *FAILS* ]]
}

@test "a variant that faults fails the gate, and the others keep their results" {
    run -1 barecount run -a 'mov rax, [rbx]' --variant "good=--init 'mov rbx, r14'" \
        --variant "bad=--init 'xor ebx, ebx'" --placements 2 --fail-above 2 -o out.json
    assert_records out.json '(results | map(.passes > 0) == [true, false]) and .[-1].gate == "fail"'
}

@test "a wrong --variant says what to write" {
    write_loop_kernel
    assert_usage_error 'write o3= for' run loop.c --variant o3
    assert_usage_error 'such as o3=-O3' run loop.c --variant -DFACTOR=2
    assert_usage_error 'put --variant base= before it' run loop.c --variant o3=-O3
    assert_usage_error 'two variants are named A' run loop.c --variant a= --variant A=
    assert_usage_error 'write --cc, --link' run loop.c --variant a= --variant b=clang
    assert_usage_error 'all variants share this option' run loop.c --variant a= --variant 'b=-p count=3'
    assert_usage_error 'kernels that are compiled' run latency/add --variant a= --variant b=
    assert_usage_error 'cannot be searched' run -a 'bc_param n, 1..600?4; mov eax, offset n' --variant a= --variant b=
    assert_usage_error 'needs --variant' run loop.c --fail-above 2
}
