# The engine, in the shipped image under sim/, where every count is known exactly.
load ../support/common

# run_on_model CPU ARGUMENT...: runs a job on that modelled CPU, and writes its records to `out`.
run_on_model() {
    barecount run --on "qemu:$1" --format json "${@:2}" >out
}

@test "two instructions count as exactly 2.00 on every modelled CPU" {
    for cpu in yonah core2 nehalem sandybridge haswell skylake skylake-tfa goldmont-plus icelake \
        sapphirerapids alderlake-{p,e} meteorlake-{p,e} lunarlake-{p,e} unknown-intel \
        k10 zen2 zen3 zen4 zen5 kvm-intel kvm-amd; do
        echo "$cpu"
        run_on_model "$cpu" -a 'imul rax, rax; add rbx, rcx'
        assert_records out 'results[0] | .status == "ok" and .emulated and .counts.cycles.value == 6 and
            .counts.instructions == {value: 2, min: 2, max: 2, source: "emulated"}'
        assert_records out 'machine.pmu.unused | all(.reason | test("dead|wrong") | not)'
    done
}

@test "1,000 repeats of a kernel give identical counts" {
    for _ in {1..1000}; do echo "-a 'imul rax, rax; add rbx, rcx'"; done >repeats
    run_on_model icelake @repeats -e branches
    assert_records out 'results | length == 1000 and (map(.counts) | unique | length) == 1 and
        all(.status == "ok") and .[0].counts.instructions.value == 2'
}

@test "set-up, loops, alignment and markers all cancel" {
    cat >paused.s <<'END'
nop
bc_pause
mov ecx, 50
1: dec ecx
jnz 1b
bc_resume
nop
nop
END
    cat >flags.s <<'END'
bc_init
cmp eax, eax
bc_body
jz 1f
ud2
1: nop
END
    local all='mov rax, rbx; mov rcx, rdx; mov rsi, rdi; mov rbp, rsp; mov r8, r9; mov r10, r11;
        mov r12, r13; mov r15, r14'
    for options in '' '--unroll 7 --loop 5 --align 4K --align-offset 13' '--single' '--cache cold' \
        '--baseline empty --unroll 3 --statistic min --samples 4 --warm-up 0 --ring 3'; do
        echo "$options"
        # shellcheck disable=SC2086 # several options
        run_on_model zen4 $options paused.s flags.s -a "$all" --init 'nop; nop'
        assert_records out 'results | all(.status == "ok") and map(.counts.instructions.value) == [3, 2, 8]'
    done
    assert_records out 'results[0] | .unroll == 3 and .loop == 0 and .samples == 4 and .ring == 3'
}

@test "the self-check names a dead or wrong counter, and the others still count correctly" {
    run_on_model icelake,dead=1,wrong=2,wrong=f0,dead=f1,wrong=f2,wrong=f3 -a nop -e branches,ref-cycles
    assert_records out 'machine.pmu.unused | map(.reason | split(":")[0]) ==
        ["dead", "wrong", "wrong", "dead", "wrong", "wrong"]'
    assert_records out 'results[0].counts | .instructions.value == 1 and .cycles.value == 3'
    run -0 barecount report out
    assert_contains "$output" 'is not used: dead'
}

@test "frequent SMIs disable no counter, whether or not they are detectable" {
    run_on_model kvm-intel,no-watchdog,smi=40 -a nop
    assert_records out 'machine.pmu.unused == [] and results[0].counts.instructions.value == 1'
    run_on_model nehalem,smi=40 -a nop
    assert_records out 'machine.pmu.unused == []'
    assert_records out 'results[0] | .counts.instructions.max == 1 and .quiet.dropped > 0'
}

@test "a bimodal distribution is noisy, not averaged" {
    run_on_model icelake,peaks -a nop
    assert_records out 'machine.pmu.unused == []'
    assert_records out 'results[0] | .status == "noisy" and (.message | test("two peaks")) and
        .counts.cycles.noisy and (.counts.instructions.noisy | not)'
}

@test "with no PMU there are ticks, estimated cycles and a cause, and no instruction count" {
    run_on_model kvm-no-pmu -a 'nop; nop' -e branches
    assert_records out 'machine.pmu.absence | test("KVM|hypervisor")'
    assert_records out 'results[0].counts | .ticks.value == 256 and .cycles.value == 2 and
        .cycles.source == "estimate" and (.instructions | keys) == ["reason"] and
        (.branches | keys) == ["reason"]'
}

@test "built-in kernels and selftest run, and the table labels every emulated value" {
    run_on_model icelake latency throughput
    assert_records out 'results | length >= 11 and all(.status == "ok")'
    run -0 barecount report out
    assert_contains "$output" 'on qemu:icelake: EMULATED'
    [[ $output =~ latency/imul\ +\(3\.00\)\ +1\.00 ]]
    [[ $(wc -L <<<"$output") -lt 80 ]]

    run_on_model zen4 selftest
    assert_records out '[results[].counts | to_entries[] | select(.value.expect) |
        [.key == "instructions", .value.expect.verdict]] | unique == [[false, "emulated"], [true, "pass"]]'
}
