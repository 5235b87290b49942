#!/usr/bin/env bats
# Kernels that use the C and C++ libraries, on the host and in the image.

load ../support/common
load ../support/boot

KERNELS=$ROOT/tests/kernels/hosted

# run_hosted_kernels ARGUMENT...: measures the three kernels, some of which fail, into out.json.
run_hosted_kernels() {
    run --separate-stderr -1 barecount run --cflags -fstack-protector-all "$KERNELS/libc.c" \
        "$KERNELS/behaviours.c" "$KERNELS/containers.cpp" --format json "$@"
    echo "$output" >out.json
}

# assert_behaviour VALUE FILTER: the filter is true of that result of behaviours.c.
assert_behaviour() {
    assert_records out.json "results | map(select(.params.behaviour == $1))[0] | $2"
}

assert_libc_result() {
    assert_records out.json 'results[0] | .passes > 0 and .outputs.length.value == 100 and
        .text == "size 100\nno newline" and (has("system_calls") | not)'
    # The generator's seed is the same on every target.
    assert_records out.json 'results[0].outputs.random_byte.value == 124'
}

# assert_hosted_results SERVER: checks out.json. SERVER serves the system calls of a body.
assert_hosted_results() {
    assert_libc_result
    assert_behaviour 0 '.passes > 0 and .kept_bytes == 48 and .quiet.heap_growth == 0'
    assert_behaviour 1 '.passes > 0 and .kept_bytes > 1048576 and .quiet.heap_growth == 0'
    assert_behaviour 2 '.passes > 0 and (has("kept_bytes") or has("system_calls") | not)'
    assert_behaviour 3 ".system_calls == {value: 2, names: \"getppid\", served_by: \"$1\"}"
    assert_behaviour 4 '.passes > 0 and (has("system_calls") | not)'
    assert_behaviour 5 '.status == "noisy" and .system_calls.served_by == "barecount" and
        (.message | contains("system calls"))'
    assert_behaviour 6 '.status == "error" and (.message | contains("threads are not supported"))'
    assert_behaviour 7 '.status == "error" and (.message | test("abort.*keys.0. == 0"))'
    assert_behaviour 8 '.status == "error" and (.message | contains("exited with status 3"))'
    assert_behaviour 9 '.setup == "memory restored"'
    assert_behaviour 10 '.passes > 0 and (has("setup") | not)'
    assert_records out.json 'results[-2] | .outputs.total.value == 4 and .text == "3 words\n" and
        (has("system_calls") | not)'
    assert_records out.json 'results[-1] | .status == "error" and
        (.message | test("runtime_error.*thrown"))'
}

@test "hosted kernels run on the host" {
    run_hosted_kernels
    local server
    server=$(jq -r 'select(.params.behaviour == 3).system_calls.served_by' out.json)
    # Syscall user dispatch, without which barecount serves them, came with Linux 5.11 on x86-64.
    [[ $server == linux || $(uname -m) != x86_64 ]]
    assert_hosted_results "$server"
    assert_behaviour 5 '.text_truncated'

    run -0 barecount report out.json
    assert_contains "$output" "system calls: 2.00 in each execution (getppid)"
    assert_contains "$output" "the body keeps 48 bytes of heap"
    assert_contains "$output" '| \x1b[2Jtext'
}

# bats test_tags=both
@test "hosted kernels run in the image" {
    run_hosted_kernels --on qemu --arch "${BOOT_ARCH-x86_64}"
    assert_hosted_results barecount
    # A pause removes exactly what it encloses, although the program's markers jump twice.
    assert_records out.json 'results | map(select(.params.behaviour == (4, 11)).counts.instructions |
        select(.min == .max).value) | length == 2 and (.[0] - .[1] | fabs) < 8'
}

# bats test_tags=both
@test "a hosted kernel runs in user mode, on two CPUs together" {
    barecount run "$KERNELS/libc.c" --ring 3 --cpus 0,1 --together --on qemu \
        --arch "${BOOT_ARCH-x86_64}" --format json >out.json
    assert_libc_result
    assert_records out.json 'results[1] | .ring == 3 and .outputs.length.value == 100'
}
