# A result is the cost of the user's code: consumed set-up, inconsistent blocks, and alignment.
# shellcheck disable=SC2016 # the $ names are jq's
load ../support/common

KERNELS=$ROOT/tests/kernels/setup

write_c_kernels() {
    cp "$KERNELS"/*.c .
    sed 's/bc_once/bc_init/' sort_once.c >sort_init.c
}

# check_c_kernels FILE: the last four results are those of write_c_kernels.
check_c_kernels() {
    assert_records "$1" 'results[-4:] as [$once, $init, $cursor, $visited] |
        $once.setup == "memory restored" and $once.status == "ok" and
        $once.counts.instructions.value == $init.counts.instructions.value and
        $init.counts.instructions.value > 5000 and ($init | has("setup") | not) and
        ($cursor | has("setup") | not) and $cursor.unroll > 1 and
        $visited.status == "error" and ($visited.message | test("bc_init.*--steady-state"))'
}

@test "a body that consumes its set-up gets a new one for each execution" {
    write_c_kernels
    cat >memory.s <<'END'
bc_init
        mov qword ptr [r14], 100
bc_body
1:      dec qword ptr [r14]
        jg 1b
END
    cat >quadratic.s <<'END'
        inc ebx
        lea edx, [rbx + 50]
1:      dec edx
        jnz 1b
END
    run -1 barecount run --on qemu:skylake -o out.json --placements 2 --init 'mov ecx, 100' \
        -a '1: dec rcx; jg 1b' -a '1: dec ecx; jnz 1b' -a '1: inc eax; cmp eax, 50; jb 1b' \
        -a 'imul rcx, rcx; add rsi, 8' memory.s quadratic.s sort_once.c sort_init.c cursor.c visited.c
    assert_records out.json 'results[:5] | all(.status == "ok") and
        map([.counts.instructions.value, .setup]) == [[200, "registers reloaded"], [200, "repeated"],
            [150, "registers reloaded"], [2, null], [200, "repeated"]]'
    assert_records out.json 'results[5] | .status == "noisy" and .counts.instructions.noisy and
        (.message | test("depends on --unroll")) and
        .blocks[1].copies == 2 * .blocks[0].copies and .blocks[1].cycles > 2 * .blocks[0].cycles'
    check_c_kernels out.json
    run barecount report out.json
    assert_contains "$output" 'the body uses up its set-up: memory restored for each execution'
}

@test "a consumed set-up is repeated on AArch64" {
    require_aarch64
    write_c_kernels
    run -1 barecount run --arch aarch64 --on qemu -o out.json --init 'mov x17, 100; mov x3, 30' \
        -a '1: subs x17, x17, 1; b.gt 1b' -a '1: subs x3, x3, 1; b.gt 1b' \
        sort_once.c sort_init.c cursor.c visited.c
    assert_records out.json 'results[:2] | all(.setup) and map(.counts.instructions.value) == [200, 60]'
    check_c_kernels out.json
}

@test "a consumed set-up is repeated on the host, except with --steady-state or a fixed --unroll" {
    barecount run --init 'mov ecx, 65536' -a 'rep stosb' "$KERNELS/sort_once.c" -o out.json
    assert_records out.json 'results | all(.setup)'
    barecount run --steady-state "$KERNELS/sort_once.c" "$KERNELS/visited.c" -o out.json
    assert_records out.json 'results | all((has("setup") | not) and .counts.cycles.value > 0)'
    run -1 barecount run --unroll 4 "$KERNELS/sort_once.c" --format json
    assert_contains "$output" 'leave out --unroll and --loop'
}

@test "--align-offset applies to the measured copy, and a negative count is noisy" {
    cat >aligned.s <<'END'
1:      lea rax, [rip + 1b]
        and eax, 63
        cmp eax, 21
        jne 2f
        nop
2:
END
    cat >negative.s <<'END'
bc_init
        mov ecx, 2000
        mov edx, 2
bc_body
        dec edx
        jnz 2f
        xor ecx, ecx
2:
bc_finish
        inc ecx
1:      dec ecx
        jnz 1b
END
    barecount run --on qemu:skylake -o out.json --unroll 1 --loop 0 --align-offset 21 --steady-state \
        aligned.s negative.s
    assert_records out.json 'results[0] | .status == "ok" and .counts.instructions.value == 5'
    assert_records out.json 'results[1] | .status == "noisy" and .counts.instructions.noisy and
        (.message | test("negative"))'
}

@test "a survey of a short body unrolls it like any other" {
    barecount run -a 'bc_survey; imul rax, rax' --samples 100 -o out.json
    assert_records out.json 'results[0] | .survey and .unroll > 1 and .baseline == "copies"'
}

@test "too few samples are noisy, and those that fit in the timeout are kept" {
    barecount run -a nop --samples 1 -o one.json
    assert_records one.json 'results[0] | .status == "noisy" and .counts.cycles.noisy'
    local slow='mov ecx, 200000; 1: dec ecx; jnz 1b'
    barecount run -a "$slow" --samples 100000 --timeout 0.5 -o samples.json
    barecount run -a "$slow" --warm-up 100000 --timeout 0.5 -o warm_up.json
    cat samples.json warm_up.json >both.json
    assert_records both.json 'results | length == 2 and all(.status == "noisy" and .counts.cycles.value > 0)'
}
