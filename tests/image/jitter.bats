#!/usr/bin/env bats
# The engine, the advisor and the self-check on a model with jitter in its counts. `make soak` raises
# the three variables below. Each repeat in a boot draws other jitter from the seeded stream.
# shellcheck disable=SC2016 # the filters are jq's
load ../support/common

REPEATS=${JITTER_REPEATS:-2}
CORES=${JITTER_CORES:-2}
BOOTS=${JITTER_BOOTS:-1}

# count_correct_overviews CPU RATES_CPU RARE_RATE [OPTION...]: prints how many overviews are ok and
# name the dependency chain. A sample has 15,000 cycles, and 5,000 x RARE_RATE of each rare event.
count_correct_overviews() {
    local kernels=()
    jq -L "$ROOT/tests/support" --arg cpu "$2" -nr 'include "workloads";
        workloads[7] | rates | to_entries[] | "\(.key)=\(.value * 1e6 | round / 1e6)"' >chain.rates
    for _ in $(seq "$REPEATS"); do kernels+=("$ROOT/examples/hash.c"); done
    barecount run "${kernels[@]}" -p size=256 --unroll 4 --loop 1 -m overview "${@:4}" \
        --on "qemu:$1,jitter=40,seed=$((REPEATS + ${#3})),others=$3,@chain.rates" -o "$1-$3.json"
    jq -s '[map(select(.type == "result")), map(select(.type == "advice"))] | transpose
        | map(select(.[0].status == "ok" and (.[1].noisy | not)
            and (.[1].verdict // "" | test("bound by a dependency chain")))) | length' "$1-$3.json"
}

@test "rare events leave an overview ok, with the correct verdict" {
    require_formulas
    local cases=('icelake icelake 0.004' 'zen4 zen4 0.0001') case correct_count=0
    ((REPEATS < 10)) || cases+=('skylake skylake 0.0008' 'alderlake-p alderlake-p 0.02' 'haswell haswell 0')
    for case in "${cases[@]}"; do
        # shellcheck disable=SC2086 # three arguments
        correct_count=$((correct_count + $(count_correct_overviews $case)))
    done
    jq -r 'select(.type == "result" or .type == "advice") | .message // .verdict // empty' ./*.json | sort | uniq -c
    echo "# $correct_count of $((REPEATS * ${#cases[@]})) overviews are correct" >&3
    ((100 * correct_count >= 95 * REPEATS * ${#cases[@]}))
}

@test "the self-check rejects no good counter, and still rejects a wrong one" {
    local seed good_count=0
    for seed in $(seq 100 100 $((100 * BOOTS))); do
        barecount run -a nop --samples 3 --cpus all --timeout 100 -o "$seed.json" \
            --on "qemu:lunarlake,cores=$CORES,jitter=40,seed=$seed,others=0.004,wrong=2"
        assert_records "$seed.json" 'machine.cpus | length == $cores and all(.pmu.unused | map(.counter) == ["counter 2"])' \
            --argjson cores "$CORES"
        good_count=$((good_count + $(jq 'select(.type == "machine") | [.cpus[].pmu | .programmable + .fixed - 1] | add' "$seed.json")))
    done
    echo "# $good_count good counters passed" >&3
}

@test "in a Zen 3 guest, VM exits and jitter affect neither ticks nor selftest" {
    barecount run selftest -e ticks,r0191,r0292 --on qemu:kvm-zen3,jitter=40,cycles=128,others=0.004 -o run.json
    assert_records run.json 'machine.pmu.unused | map(.counter) == ["counter 5"]'
    assert_records run.json 'results | length > 3 and all(.status == "ok" and .counts.instructions.expect.verdict != "fail")'
    assert_records run.json 'results[] | select(.kernel == "selftest/cycles").counts.ticks | .min == 512 and .max == 512'
}
