#!/usr/bin/env bats
# `trace`, under the model and against QEMU's Arm PMU.
# shellcheck disable=SC2016 # $names in single quotes are jq's
load ../support/common

SPLIT=$ROOT/tests/kernels/split.c
# With these rates r12 occurs twice per instruction in scenario 1, and never otherwise.
RATES=others=0,r13=7,scenario=1,r12=2
SCENARIO_ON=$(print_scenario_switch 1)
SCENARIO_OFF=$(print_scenario_switch 0)
SPIN='mov ecx, 200000; 1: dec ecx; jnz 1b'
PHASES="$SPIN; $SCENARIO_ON; $SPIN; $SCENARIO_OFF; $SPIN; $SPIN"

# assert_traces NUMBER FILTER: the jq filter is true of every trace of that result in out.jsl.
assert_traces() {
    assert_records out.jsl "results[$1] as \$result | map(select(.type == \"trace\" and .kernel == \$result.kernel))
        | length > 0 and all($2)"
}

# Each count starts at 0, never falls, and ends within a part in 1,000 of the result's.
MATCHES_TOTALS='(.at as $at | .copies as $copies | ($at == ($at | unique)) and (.counts | to_entries | all(
    ($result.counts[.key].value * $copies) as $total | .value | length == ($at | length) and .[0] == 0
    and . == sort and (.[-1] - $total | fabs) <= $total / 1000)))'

# r12 rises in the second quarter only.
SECOND_QUARTER='.at[-1] as $length | .counts["r12:u"] as $counts | $counts[-1] as $all | [.at, $counts] | transpose
    | length > 80 and all((.[0] / $length) as $x | .[1] / $all - ([([4 * $x - 1, 0] | max), 1] | min) | fabs < 0.01)'

@test "Intel: a short kernel cycle by cycle, and a long one at intervals" {
    for cpu in haswell,junk,x2apic icelake; do
        barecount trace -a "nop; $SCENARIO_ON; nop; nop; $SCENARIO_OFF; nop" -a "$SPIN; $SPIN" -e r12,r13,r14,r15,r16,aperf \
            --on "qemu:$cpu,$RATES" --format json -o out.jsl
        assert_traces 0 '.axis == "cycles" and .at == [range(31)] and .counts.instructions == [range(31) / 3 | floor]
            and (.left_out | keys == ["aperf"])'
        assert_traces 0 '.counts.r12 == null or [.counts.r12[range(0; 31; 3)]] == [0, 0, 0, 0, 2, 4, 6, 8, 10, 10, 10]'
        assert_traces 1 ".axis == \"ns\" and $MATCHES_TOTALS and (.at | length > 80)"
        assert_records out.jsl '[.[] | select(.axis == "cycles").counts | keys[]] | unique == ["instructions", "r12", "r13", "r14", "r15", "r16"]'
    done
    run barecount report out.jsl
    assert_contains "$output" '|..1..1..1..1..1..1..1..1..1..1'
    assert_contains "$output" '|...........2..2..2..2..2......'
    barecount report out.jsl --format csv >out.csv
    [[ $(head -n1 out.csv) == *,event,axis,at,count,increase && $(grep -c '^run,' out.csv) == 1 ]]
    grep -q ',r12,cycles,15.0,4.0,2.0$' out.csv
}

@test "SMIs, which start stopped counters, leave a cycle-by-cycle trace exact" {
    barecount trace -a 'nop; nop; nop; nop' --on qemu:skylake,smi=60 --format json -o out.jsl
    assert_traces 0 '.axis == "cycles" and .counts.instructions == [range(13) / 3 | floor]'
}

@test "a counter freeze that never happens is an error, with no delay and no wrong trace" {
    run -1 barecount trace -a nop "$SPLIT" -a 'bc_pause; nop; bc_resume' --on qemu:skylake,no-freeze --format json -o out.jsl
    assert_records out.jsl 'results | (.[0] | .status == "error" and (.message | test("did not freeze")) and .counts.instructions.value == 1)
        and .[1].status == "ok" and (.[2].message | test("pauses"))'
    assert_records out.jsl 'map(.axis // empty) == ["ns"]'
}

@test "AMD in ring 3 has intervals of the requested length" {
    barecount trace -a "$PHASES" -e r12:u --ring 3 --period 48000 --on "qemu:zen4,$RATES" --format json -o out.jsl
    assert_traces 0 "$MATCHES_TOTALS and ($SECOND_QUARTER)"
}

@test "Arm has intervals, and reports a kernel that is too short for them" {
    require_aarch64
    run -1 barecount trace "$SPLIT" -p n=1000 -a nop --loop 2 --arch aarch64 --on qemu:neoverse-n1,el2 --format json -o out.jsl
    assert_traces 0 "(.at | length > 50) and .copies == 2 and $MATCHES_TOTALS"
    assert_records out.jsl 'results[1].message | test("too short") and test("Intel")'
}

@test "nanobench points to trace" {
    run -2 barecount nanobench -asm nop -csv
    assert_contains "$output" 'barecount trace'
}
