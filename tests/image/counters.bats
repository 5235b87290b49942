# Chosen rates, top-down shares, energy and timed sleeps, through the shipped image.
# shellcheck disable=SC2016 # jq's variables
load ../support/common

# run_job TARGET OPTION...: records go to `out`, and the model's lines to `log`.
run_job() {
    timeout 120 barecount run --on "qemu:$1" "${@:2}" --format json >out 2>log || (($? == 1))
    run ! grep 'violation\|not restored' log
}

SHARES='topdown-retiring,topdown-bad-spec,topdown-fe-bound,topdown-be-bound'
SHARES+=',topdown-heavy-ops,topdown-br-mispredict,topdown-fetch-lat,topdown-mem-bound'

write_rates() {
    printf '\xef\xbb\xbf' >chosen.rates
    sed 's/$/\r/' >>chosen.rates <<'END'
others=0 r01a3=0.25 # in every scenario
Scenario=1
cycles=40 r140014a3=36.5 core-c6-residency=7
topdown-retiring=0.01 topdown-bad-spec=0.04 topdown-fe-bound=0.15 topdown-be-bound=0.8
topdown-heavy-ops=0 topdown-br-mispredict=0.03 topdown-fetch-lat=0.1 topdown-mem-bound=0.7

scenario=2
cycles=0.5 topdown-retiring=1 topdown-bad-spec=0 topdown-fe-bound=0 topdown-be-bound=0
END
}

# The set-up runs long in scenario 2, so shares that were not reset after it would be far off.
print_kernel_with_long_setup() {
    echo "bc_init; $(print_scenario_switch 2); mov ecx, 500000; 1: loop 1b; $(print_scenario_switch 1); bc_body; nop"
}

# The first result's shares are scenario 1's, within their uncertainty of 1.5 in 255.
assert_topdown_shares() {
    assert_records out 'results[0] | .status == "ok" and .passes == 1 and .counts.slots.value == 200
        and ([[.counts[$names | split(",")[]]], [0.01, 0.04, 0.15, 0.8, 0, 0.03, 0.1, 0.7]]
            | transpose | all((.[0].value - 200 * .[1] | fabs) <= .[0].uncertainty
                and .[0].uncertainty > 1.17 and .[0].uncertainty < 1.25))' --arg names "$SHARES"
}

@test "scenarios share a boot, and shares are reset and read" {
    write_rates
    local subtract='bc_init; mov ecx, 0x20000000; rdpmc; mov ebx, eax; mov ecx, 9999; 1: loop 1b
        mov ecx, 0x20000000; rdpmc; sub eax, ebx; mov [delta], rax
        bc_output delta; bc_body; nop'
    run_job sapphirerapids,junk,wrap,trace,@chosen.rates --loop 20 --samples 3 \
        -e "slots,$SHARES,r140014a3,r01a3,r02a1,core-c6-residency,topdown-retiring:c1" \
        -a "$(print_kernel_with_long_setup)" -a "$subtract" -a "bc_init; $(print_scenario_switch 2); bc_body; nop" \
        -a 'bc_pause; nop; bc_resume'
    assert_topdown_shares
    assert_records out 'results | map(.counts | [.cycles, .r140014a3, .r01a3, .r02a1, .["core-c6-residency"]]
        | map(.value)) | .[0] == [40, 36.5, 0.25, 0, 7] and .[2] == [0.5, 0, 0.25, 0, 0]'
    assert_records out 'results[1].outputs.delta.value == 0'
    assert_records out 'results[3].counts | (.["topdown-retiring"].reason | test("paused"))
        and (.["topdown-retiring:c1"].reason | test("accept only the :u and :k modifiers"))'
    grep -q 'sim: restored' log
    # Slots took no programmable counter.
    run ! grep 'wrmsr 0x18. 0x4301a4' <(sed -n '/wrmsr 0x329/,$p' log)
}

@test "top-down shares are correct in ring 3, where bc_sleep is unavailable" {
    write_rates
    run_job alderlake-p,@chosen.rates --ring 3 --loop 20 --samples 3 -e "slots,$SHARES" \
        -a "$(print_kernel_with_long_setup)" -a 'bc_sleep 1000' -a '.byte 0xcd, 0x81, 0x0f, 0x1f, 0x80'
    assert_topdown_shares
    assert_records out 'results[1:] | map(.status) == ["skipped", "fault"]'
}

@test "an invalid rates file is rejected before the boot" {
    echo 'cycles=3 r01a3=fast' >bad.rates
    run -2 barecount run -a nop --on qemu:skylake,@bad.rates
    assert_contains "$output" 'bad.rates: r01a3=fast: expected a number from 0 to 10000'
    run -2 barecount run -a nop --on qemu:skylake,@absent.rates
    assert_contains "$output" absent.rates
}

@test "energy is measured over 100 ms, and a short window would be wrong" {
    local short_window='bc_init; mov ecx, 0x611; rdmsr; mov ebx, eax; mov ecx, 500; 1: loop 1b
        mov ecx, 0x611; rdmsr; sub eax, ebx; mov [delta], rax
        bc_output delta; bc_single; bc_body; nop'
    run_job skylake --samples 3 -e "energy-pkg,topdown-retiring,msr/0xc1,0x186=0x4300c0/" \
        -a 'mov ecx, 999; 1: loop 1b' -a "$short_window" \
        -a 'mov ecx, 99999; 1: loop 1b; bc_pause; bc_resume'
    # The model's package takes 320 counts of 2^-14 J in a millisecond, and 128 ns an instruction.
    assert_records out 'results[0] | .loop * .unroll * 1000 * 128 >= 1e8
        and (.counts["energy-pkg"].value / (1000 * 128 * 320e3 / 16384) - 1 | fabs) < 0.02
        and (.counts["topdown-retiring"].reason | test("has no topdown-retiring"))'
    assert_records out 'results[1] | (.outputs.delta.value | . == 0 or . == 320)
        and (.counts["energy-pkg"].reason | test("samples of 100 ms"))'
    assert_records out 'results[2].counts["energy-pkg"].reason | test("100 ms between pauses")'
}

SLEEP_JOB=(idle/halt -p nap=5000000 --timeout 1 --samples 4
    -a 'bc_sleep 2000000000' -a 'bc_sleep 900000, nop' -a nop)

# assert_sleep_results TICKS ENDLESS_KERNEL: a sleep lasts TICKS and disturbs no sample, and the
# timeout works during and after a sleep.
assert_sleep_results() {
    assert_records out 'results | map({(.kernel): .}) | add
        | (.["idle/halt"] | .status == "ok" and (.counts.ticks.value / $ticks - 1 | fabs) < 0.1
            and .quiet.dropped == 0)
        and .["bc_sleep 2000000000"].status == "timeout" and .[$endless].status == "timeout"
        and (.["bc_sleep 900000, nop"], .nop | .status == "ok" and .quiet.dropped == 0)
        ' --argjson ticks "$1" --arg endless "$2"
}

@test "a halted core counts no cycles, and residency in the requested C-state" {
    echo 'bc_sleep 5000000' >sleep.asm
    run_job icelake,trace "${SLEEP_JOB[@]}" idle/mwait -p hint=0x20 sleep.asm -a 'int 0x81' \
        -a 'bc_sleep 1000; jmp .' -e ticks,ref-cycles,core-c1-residency,core-c6-residency,topdown-mem-bound
    assert_sleep_results 5e6 'bc_sleep 1000; jmp .'
    assert_records out 'results | map({(.kernel): (.counts | map_values(.value))}) | add
        | (.["idle/halt"], .["sleep.asm"] | .["ref-cycles"] < 0.01 * .ticks
            and .["core-c1-residency"] > 0.9 * .ticks and .["core-c6-residency"] == 0)
        and (.["idle/mwait"] | .cycles < 200 and .["core-c6-residency"] > 0.9 * .ticks
            and .["core-c1-residency"] == 0)
        and (.nop | .["ref-cycles"] == .ticks and .["topdown-mem-bound"] == null)'
    assert_records out 'results | map({(.kernel): .quiet.clock_ratio}) | add | .["idle/halt"] == "unknown" and .nop == 0'
    assert_records out 'results | any(.kernel == "int 0x81" and .status == "fault")'
    grep -q 'sim: restored' log
}

@test "with an x2APIC and no counters, a sleep has ticks and no estimate of cycles" {
    run_job kvm-no-pmu,x2apic idle/halt -p nap=5000000 --samples 4
    assert_records out 'results[0].counts | (.ticks.value / 5e6 - 1 | fabs) < 0.1
        and (.cycles | has("value") | not) and (.cycles.reason | test("sleeps"))'
}

@test "wfi wakes on time at EL1 and under EL2" {
    require_aarch64
    for target in neoverse-n1 neoverse-n1,el2; do
        run_job "$target" --arch aarch64 "${SLEEP_JOB[@]}" -a 'bc_sleep 1000; b .' -e ticks
        assert_sleep_results 312500 'bc_sleep 1000; b .'
        assert_records out 'results | any(.kernel == "idle/halt" and .counts.instructions.value < 40)'
    done
}
