#!/usr/bin/env bats
# Output arrays and --readings registers, on the host.
# shellcheck disable=SC2016 # the $ names are jq's
load ../support/common
load ../support/arrays

# run_quickly ARGUMENT...: measures with few samples, and writes the records to out.json.
run_quickly() {
    barecount run --samples 3 --quiet-wait 0 --placements 2 --format json "$@" >out.json
}

@test "a freestanding and a hosted kernel save exact values, which report and Python keep" {
    run_quickly "$ARRAYS_KERNEL" -l m
    assert_kernel_arrays out.json 0
    run_quickly "$ARRAYS_KERNEL"
    assert_kernel_arrays out.json 0

    barecount report out.json --format csv >out.csv
    [[ $(grep -c '^run,' out.csv) == 1 ]]
    grep -qF ',large[1],9007199254740993,,,,,,kernel,no,' out.csv
    grep -qF ',negative[0],-9223372036854775808,' out.csv
    grep -qF ',stages[0],-128,,,step,' out.csv
    grep -qE ',stamps\[0\],0,,,ticks,,,clock,no,.*2 more readings did not fit' out.csv
    run -0 barecount report out.json
    assert_contains "$output" ': 18446744073709551615, 9007199254740993, 9007199254740992'

    PYTHONPATH=$ROOT/python python3 -B - <<'END'
import barecount
row, = barecount.load("out.json")
assert row["large"] == [2**64 - 1, 2**53 + 1, 2**53] and row["large.source"] == "kernel", row
assert row["reals"] == [0.25, -1e300, float("inf")] and row["stamps.dropped"] == 2, row
rows = [row for row in barecount.load("out.json", record_type="array") if row["array"] == "stages"]
assert [(row["n"], row["index"], row["value"]) for row in rows[:2]] == [(3, 0, -128), (3, 1, 1)]
END
}

@test "GNU as and NASM fill arrays, and an append preserves the registers and the flags" {
    cat >k.s <<'END'
bc_param n, 2,5
bc_output_array words, U16, n, things
bc_output_array stamps, u64, 9
bc_body
        mov eax, 1
        mov ecx, 2
        mov edx, 3
        stc
bc_repeat n
        bc_append stamps
bc_end
        adc eax, ecx
        add eax, edx
        bc_set rdi, words
        mov [rdi], ax
        mov [words + rcx * 2 - 2], dx
END
    cp k.s k.asm
    run_quickly k.s k.asm
    assert_records out.json 'results | length == 4 and all(.params.n as $n | .arrays |
        .words.values == [7, 3, 0, 0, 0][:$n] and .words.unit == "things" and
        (.stamps | .source == "clock" and .dropped == null and (.values | length) == $n))'
}

@test "the table draws a series and a histogram, and cycles without a counter are an estimate" {
    run_quickly -a 'bc_output_array ramp, u8, 100; bc_output_array spent, u64, 2, cycles; bc_append spent
        xor eax, eax; 1: mov [ramp + rax], al; inc eax; cmp eax, 100; jne 1b; bc_append spent'
    assert_records out.json 'results[0] | .arrays.spent.source == .counts.cycles.source'
    run -0 barecount report out.json
    assert_contains "$output" '; min 0, median 49, max 99'
    assert_contains "$output" '0 |****************'
    assert_contains "$output" "count |$(printf '#%.0s' {1..49})"
    assert_contains "$output" '*^'
}

@test "the examples run" {
    run_quickly "${ARRAY_EXAMPLES[@]}" -p loads=500
    assert_example_arrays out.json 0 500
    run_quickly "$ROOT/examples/cache_sets.s" --readings registers -p line_offset=64
    assert_records out.json 'results[0] | .readings == "registers" and .counts.ticks.value != null'
}

@test "a wrong declaration, a size over the limit and a store past the end are errors" {
    assert_usage_error "'u9' is not an element type" run -a 'bc_output_array a, u9, 1; nop'
    assert_usage_error "no parameter 'm'" run -a 'bc_output_array a, u8, m; nop'
    assert_usage_error "no earlier bc_output_array declares 'b'" run -a 'bc_buffer b, 8; bc_append b'
    assert_usage_error 'must be u64' run -a 'bc_output_array a, u32, 1; bc_append a'
    assert_usage_error 'at most 8 arrays' run -a "$(printf 'bc_output_array a%d, u8, 1; ' {1..9}) nop"
    assert_usage_error 'only totals' run -a 'bc_team growing; bc_output_array a, u8, 1; nop'
    run -1 run_quickly -a 'bc_output_array a, u64, 256K; bc_output_array b, u8, 1; nop' \
        -a 'bc_output_array a, u16, 3; mov byte ptr [a + 6], 1' -a 'bc_output_array a, u8, 4K; mov [a + 4096], al' \
        -a 'bc_output_array a, u64, 256K; nop' -a 'bc_output_array a, u64, 1; nop; bc_once; bc_append a'
    assert_records out.json 'results | (.[0].message | test("at most 262144 elements")) and
        (.[1].message | test("wrote a\\[3\\]")) and .[2].status == "fault" and (.[:3] | all(.arrays == null)) and
        (.[3].arrays.a.values | length) == 262144 and (.[4].arrays.a.reason | test("no bc_append ran"))'
}

@test "with readings in registers, the harness stores nothing between the set-up and the body" {
    # The body faults if the control block has changed since the set-up copied it.
    local copy='mov esi, 0x76544000; mov rdi, r14; mov ecx, 1024; rep movsq'
    local compare='mov esi, 0x76544000; mov rdi, r14; mov ecx, 1024; repe cmpsq; je 1f; ud2; 1:'
    local options=(--init "$copy" --steady-state --unroll 1 --loop 2 -a "$compare"
        -a "jz 2f; 2: bc_pause; bc_resume; $compare")
    run -1 run_quickly "${options[@]}"
    assert_records out.json 'results | all(.status == "fault")'
    run_quickly "${options[@]}" --readings registers
}

@test "a short body behind a loop that counts in vector registers is not ok" {
    run_quickly -a 'add rax, rax' --init "$(printf 'mov %s, rax; ' rbx r{8..13} r15)" \
        --readings registers --unroll 4 --loop 1000
    assert_records out.json 'results[0] | .status == "noisy" and .counts.cycles.noisy'
}

@test "an array's unit cannot control the terminal" {
    printf '%s\n' '#include <barecount.h>' 'BC_OUTPUT_ARRAY(int, o, "4", "\033[31mred");' \
        'void bc_body(void) { o[0] = 1; }' >unit.c
    run_quickly unit.c
    run -0 barecount report out.json
    assert_contains "$output" '\x1b[31mred'
}

@test "a kernel that leaves too few registers, or writes one in hidden code, is an error" {
    run -1 run_quickly --readings registers -a 'vzeroall; mov r8, r9' \
        -a 'jmp 1f + 1; 1: .byte 0xb8; inc r10; nop' -a 'jmp 1f + 1; 1: .byte 0xb8; xor ebx, ebx; nop; nop'
    assert_records out.json 'results | all(.status == "error" and .counts.cycles.value == null) and
        (.[0].message | test("needs \\d+ of the registers RBX")) and (.[1:] | all(.message | test("wrote a register")))'
    run -1 run_quickly --readings registers --block -a nop
    assert_records out.json 'results[0].message | test("basic block")'
    run -1 run_quickly --readings registers "$ARRAYS_KERNEL" -l m
    assert_records out.json 'results[0].message | test("C library")'
    run -1 barecount nanobench -no_mem -f -asm 'vzeroall; lea r8, [r9 + r10]'
    assert_contains "$output" '--readings registers needs'
}
