#!/usr/bin/env bats
# The functions and source lines in faults, profiles and --show-code.

load ../support/common
load ../support/boot

KERNELS=$ROOT/tests/kernels/faults

# assert_fault INDEX LOCATION FUNCTION FILE COMMENT: that location of result INDEX in out.json is in
# the function, at the line of the file that has the comment.
assert_fault() {
    local line
    line=$(grep -n "$5" "$KERNELS/$4" | cut -d: -f1)
    assert_records out.json "results[$1] | .status == \"fault\" and
        (.message | contains(\"$3 at $KERNELS/$4:$line\")) and
        ($2 | .function == \"$3\" and .file == \"$KERNELS/$4\" and .line == $line)"
}

# run_faulting_kernels COMMAND ARGUMENT...: writes out.json, and checks its faults.
run_faulting_kernels() {
    run --separate-stderr -1 barecount "$@" "$KERNELS/hosted.cpp" "$KERNELS/freestanding.c" --format json
    echo "$output" >out.json
    assert_records out.json 'results[1].fault.function | contains("strlen")'
    assert_fault 1 .fault.caller 'text::measure(char const*)' hosted.cpp STRLEN
    assert_fault 2 .fault.caller bc_body hosted.cpp SIZE
    assert_fault 3 .fault load freestanding.c LOAD
    assert_fault 4 .fault.caller bc_body freestanding.c CALL
}

@test "a fault names its function and line, and --show-code lists the user's functions" {
    run_faulting_kernels run --show-code
    # shellcheck disable=SC2154 # run sets it
    [[ $(grep -m1 ': \[at 0x' <<<"$stderr") == '  bc_body: '* ]]
    assert_contains "$stderr" 'text::measure(char const*): [at 0x'
    assert_contains "$stderr" ' strlen@plt'
    (($(wc -l <<<"$stderr") < 400))
}

@test "a timeout names its function and line" {
    printf '%s\n' 'volatile int count;' 'void bc_body(void) { for (;;) count++; }' >spin.c
    run -1 barecount run spin.c --timeout 0.2 --format json
    assert_contains "$output" 'in bc_body at spin.c:2'
}

# bats test_tags=both
@test "the image names faults, and profiles library code" {
    run_faulting_kernels profile --on qemu --arch "${BOOT_ARCH-x86_64}" --samples 100
    assert_records out.json 'map(select(.type == "profile"))[0] | .broken == 0 and
        (.stacks[0].frames | .[:2] == ["bc_body", "text::measure(char const*)"] and
            (.[2] | contains("strlen"))) and .instructions[0].text != ""'
}
