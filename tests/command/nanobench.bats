#!/usr/bin/env bats
# nanoBench's command lines, on this machine and on the emulated PMU.
# shellcheck disable=SC2154 # bats sets $stderr
load ../support/common

assert_rejected() {
    assert_usage_error "$1" nanobench "${@:2}"
}

# print_stage_bytes STAGE ARGUMENT...: prints the stage's code in hexadecimal, from --show-code.
print_stage_bytes() {
    barecount nanobench -unroll 1 --show-code "${@:2}" 2>&1 |
        awk -v stage="$1" '/^  [a-z_]+\.[0-9]+:/ { on = index($1, stage ".") == 1; next }
            on && /^   / { for (i = 2; $i ~ /^[0-9a-f][0-9a-f]$/; i++) printf "%s", $i }'
}

@test "every line is NAME: VALUE, and estimated or missing values are labelled" {
    run --separate-stderr -0 barecount nanobench -asm 'imul rax, rax' -f -range
    [[ ${lines[0]} == 'RDTSC: '* ]]
    number='-?[0-9]+\.[0-9]{2}'
    for line in "${lines[@]}"; do
        [[ $line =~ ^[A-Za-z\ ]+:\ (nan\ \(not\ counted\)|$number\ \[$number\;$number\](\ \([a-z,\ ]+\))?)$ ]]
    done
    barecount run -a nop --format json >plain.json
    if assert_records plain.json 'results[0].counts.cycles.source == "estimate"' >/dev/null; then
        assert_contains "$(grep '^Core cycles' <<<"$output")" '(estimated'
        assert_contains "$output" 'Instructions retired: nan (not counted)'
        printf '3C.00 CORE\n76.00 ZEN\n3C.00.CMSK=2 OTHER\n' >cycles.txt
        run -0 barecount nanobench -asm 'imul rax, rax' -config cycles.txt
        [[ $output == *'CORE: '*'(estimated'*'ZEN: '*'(estimated'*'OTHER: nan'* ]]
    fi
}

@test "a published command line gives exact counts on the emulated PMU" {
    printf '\xef\xbb\xbf# events\r\n\r\nC0.00 INST_RETIRED.ANY_P \r\nc0.00.CTR=1\r\n' >events.txt
    run --separate-stderr -0 barecount nanobench --on qemu:skylake -conf events.txt -f -df \
        -asm_init 'l: mov rax, r14' -asm_late_init nop -asm 'l: add rax, rbx; 9*||3|' -unroll 20 -l 3
    [[ ${lines[1]} == 'Instructions retired: 10.00 (emulated)' ]]
    [[ ${lines[3]} == 'Reference cycles: '* ]]
    [[ ${lines[4]} == 'INST_RETIRED.ANY_P: 10.00 (emulated)' ]]
    [[ ${lines[5]} == 'c0.00.CTR=1: 10.00 (emulated)' ]]
}

@test "totals, markers and hidden events, on an emulated AMD core" {
    echo '0C0.00 RETIRED' >events.txt
    pause='.quad 0xF0B513B1C2813F04' resume='.quad 0xE0B513B1C2813F04'
    run --separate-stderr -0 barecount nanobench --on qemu:zen2 -config events.txt -no_mem \
        -asm "nop; $pause; 5*|nop|; $resume" -unroll 10 -no_norm -remove_empty -basic_mode
    [[ $output == 'RETIRED: 10 (emulated)' ]]
    run --separate-stderr -0 barecount nanobench --on qemu:zen2 -config events.txt -remove_empty
    [[ -z $output ]]
}

@test "NOPs and repeats expand, and | is still an operator" {
    [[ $(print_stage_bytes body -asm '|1|2; 2*||3|; |9') == 9066900f1f000f1f00660f1f840000000000 ]]
    [[ $(print_stage_bytes body -asm '|10|15') == 662e0f1f8400000000006666666666662e0f1f840000000000 ]]
    [[ $(print_stage_bytes body -asm '2*|nop; cld|2*|clc|; mov al, 1|2') == 90fc90fcf8f8b003 ]]
    drain=$(print_stage_bytes finish -df)
    ((${#drain} == 2 * 1152))
}

@test "raw files go to their stages, and R15 counts the loop" {
    printf '\x90' >one && printf '\xf8' >two
    [[ $(print_stage_bytes init -code one -code_init two) == f8 ]]
    [[ $(print_stage_bytes once -code_one_time_init one) == 90 ]]
    run -0 barecount nanobench -f -l 5 -unroll 2 -asm 'lea rax, [r15 - 1]; cmp rax, 5; jb 1f; ud2; 1:'
}

@test "a fault is reported, with no figures" {
    run --separate-stderr -1 barecount nanobench -f -asm ud2
    [[ -z $output ]]
    assert_contains "$stderr" 'fault: '
}

@test "bad options and config files are rejected with the cause" {
    assert_rejected '-m could be' -m
    assert_rejected 'try -unroll_count' -unrol_count 5
    assert_rejected "'0' is not an integer" -unroll 0
    assert_rejected '-asm takes a value' -asm
    assert_rejected 'cannot be combined with -asm' -asm nop -code file
    assert_rejected '-asm_init: Error' -asm_init 'mov rax'
    assert_rejected '1 to 15 bytes' -asm '|16'
    assert_rejected 'no closing |' -asm '3*|nop'
    assert_rejected 'expands to more than' -asm '99999999999*|nop|'
    printf 'C0.00 A\nC0.00.CMASK=1 B\n' >field.txt
    assert_rejected "field.txt:2: there is no field 'CMASK=1'" -config field.txt
    echo '# a comment' >empty.txt
    assert_rejected 'empty.txt names no event' -asm nop -config empty.txt
    echo 'G0.00 A' >hex.txt
    assert_rejected 'hex.txt:1' -config hex.txt
    assert_rejected 'hex.txt:1: expected' -msr_config hex.txt
}

@test "-usr, -os, -cpu, -verbose and -msr_config work on the host, as far as it can count" {
    echo 'msr_611 ENERGY' >msr.txt
    run -0 barecount nanobench -asm 'imul rax, rax' -f -usr 1 -os 0 -verbose -msr_config msr.txt \
        -cpu "$(awk '/^Cpus_allowed_list/ { print $2 + 0 }' /proc/self/status)"
    assert_contains "$output" 'samples of Core cycles:'
    assert_contains "$output" 'ENERGY: nan (not counted)'
    run -0 barecount nanobench -asm nop -f -usr 1 -os 1
    assert_contains "$output" 'Core cycles: nan (not counted)'
}

@test "code that writes to R15 does not end the loop early" {
    run --separate-stderr -0 barecount nanobench -f -loop_count 100 -unroll_count 10 \
        -asm 'mov r15d, 1; imul rax, rax' --on qemu:skylake
    assert_contains "$output" 'Instructions retired: 2.00 '
    assert_contains "$stderr" 'writes to R15'
}

@test "an event without its extra MSR's value is not counted, in concatenated config files" {
    printf '\xef\xbb\xbfC6.03.TakenAlone FRONT\xef\xbb\xbfAD.40.TakenAlone BRANCH\n' >events.txt
    run --separate-stderr -0 barecount nanobench -asm nop -unroll 20 -config events.txt --on qemu:lunarlake-p
    [[ $output == $'FRONT: nan (not counted)\nBRANCH: nan (not counted)' ]]
    assert_contains "$stderr" 'a value for its extra MSR'
}
