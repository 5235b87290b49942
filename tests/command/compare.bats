#!/usr/bin/env bats
# `barecount compare`, and the placements that give it a spread.
# shellcheck disable=SC2016 # the $ names are jq's
load ../support/common

@test "a count is the median over placements, in a file and in a pipe, unless --placements is 1" {
    barecount run -a nop -o file.json
    barecount run -a nop --format json | tee piped.json
    cat file.json piped.json >both.json
    assert_records both.json 'results | length == 2 and all(.counts.cycles as $cycles | .placements |
        .combined and .count >= 2 and (.values.cycles | sort |
            ((.[(length - 1) / 2 | floor] + .[length / 2 | floor]) / 2 - $cycles.value | fabs) < 1e-5))'
    barecount run -a nop --placements 1 -o one.json
    assert_records one.json 'results[0] | has("placements") | not'
}

@test "a C kernel's buffer moves, and a check that fails in a later placement is an error" {
    printf '%s\n' '#include <barecount.h>' 'BC_BUFFER(char, bytes, "4K", "4K");' \
        'void bc_body(void) { BC_KEEP(bytes[4095]); }' \
        'bool bc_check(void) { return (uintptr_t)bytes % 65536 == 0; }' >moved.c
    barecount run moved.c --samples 3 --placements 1
    run -1 barecount run moved.c --samples 3 --placements 2 -o out.json
    assert_records out.json 'results[0] | .passes == 0 and (.message | contains("output is wrong"))'
}

# Each kernel's iteration count depends on some bits of an address.
@test "placements move the body, called code and buffers, and the gate checks a booted run" {
    cat >body.s <<'END'
bc_init
        xor ecx, ecx
bc_body
1:      lea rcx, [rip + 1b]
        shr ecx, 4
        and ecx, 3
        inc ecx
2:      loop 2b
END
    cat >text.s <<'END'
bc_text
here:   ret
bc_body
        lea rcx, [rip + here]
        shr ecx, 4
        and ecx, 3
        inc ecx
1:      loop 1b
END
    cat >buffer.s <<'END'
bc_buffer bytes, 4K
bc_body
        bc_set rcx, bytes
        mov al, [rcx + 4095]
        shr ecx, 12
        and ecx, 3
        inc ecx
1:      loop 1b
END
    printf 'nop\nnop\n' >edited.s
    barecount run --on qemu --placements 4 --unroll 1 --baseline empty --loop 0 \
        body.s text.s buffer.s edited.s -o old.json
    assert_records old.json 'results | map(.placements.values.instructions | sort) ==
        [[5, 6, 7, 8], [5, 6, 7, 8], [6, 7, 8, 9], [2, 2, 2, 2]]'

    echo nop >>edited.s
    barecount run --on qemu edited.s text.s -o new.json
    run -1 barecount compare old.json new.json --fail-above 40
    [[ $output =~ instructions\ +2.00\ +3.00\ +\+50.0%.*FAILS ]]
    [[ $output != *text.s* ]]
    run -0 barecount compare old.json new.json --fail-above 60
    barecount compare new.json old.json --all -o changes.json
    assert_records changes.json 'map(select(.what == "instructions") | [.kernel, .verdict]) ==
        [["body.s", "added"], ["text.s", "same"], ["buffer.s", "added"], ["edited.s", "lower"]]'
}

@test "an undecided gate exits with 3 and gives the reason, and a write error takes precedence" {
    echo nop >k.s
    barecount run --samples 2 --placements 1 latency/imul ./k.s -o old.json
    barecount run --samples 2 --placements 1 latency/imul "$PWD/k.s" -o new.json
    run -3 barecount compare old.json old.json --fail-above 2 -o changes.json
    assert_contains "$output" 'the gate is undecided'
    assert_records changes.json '.[-1].gate == "undecided" and (map(.gate_reason // empty) | length == 2)'
    run -1 bash -c 'barecount compare old.json old.json --fail-above 2 >/dev/full'
    barecount compare old.json new.json --all -o changes.json
    assert_records changes.json '.[-1].added == 0 and any(.old_kernel == "k.s")'
}

@test "compare reports invalid input with the cause" {
    barecount run -a nop -o one.json
    run -2 barecount compare one.json
    assert_contains "$output" 'name two runs'
    run -2 barecount compare one.json absent.json
    assert_contains "$output" 'absent.json: No such file'
    run -2 barecount compare one.json one.json --fail-above lots
    assert_contains "$output" 'not a percentage'
    run -2 barecount compare one.json one.json -o one.json
    assert_contains "$output" 'would be lost'
    head -n2 one.json >truncated.json
    run -1 barecount compare one.json truncated.json --fail-above 5
    assert_contains "$output" 'it was interrupted'
    assert_contains "$output" 'The gate of 5.0% is failed'
}
