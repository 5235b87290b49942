#!/usr/bin/env bats
# Measurements and the advisor.
# shellcheck disable=SC2016 # the filters are jq's
# shellcheck disable=SC2034 # boot.bash reads USE_FLASH
load ../support/common
load ../support/boot

USE_FLASH=false

# query_workloads CPU FILTER [JQ OPTION...]: runs a filter that may use tests/support/workloads.jq.
query_workloads() {
    jq -L "$ROOT/tests/support" --arg cpu "$1" "${@:3}" "include \"workloads\"; $2"
}

# assert_diagnoses CPU TOLERANCE: simulates each workload, and checks its verdict and, within
# TOLERANCE percentage points, its twelve top-down shares.
assert_diagnoses() {
    require_formulas
    query_workloads "$1" options -nr >rates
    printf '%s\n' 'bc_param scenario, 1..11+1' bc_init 'mov eax, 0x4bc00001' \
        'bc_set rcx, scenario' cpuid bc_body nop >workload.s
    barecount run workload.s -m overview --unroll 64 --loop 100 --samples 1 --warm-up 0 \
        --on "qemu:$1,@rates" -o run.json
    diff <(query_workloads "$1" 'workloads[].verdict' -nr) <(jq -r 'select(.type == "advice").verdict' run.json)
    query_workloads "$1" 'map(select(.type == "result").metrics) as $measured | workloads | to_entries[]
        | .key as $n | .value | topdown | to_entries[]
        | {$n, key, error: (.value - $measured[$n][.key].value | fabs)}' -sc <run.json >differences
    assert_records differences 'length == 132 and (max_by(.error).error < $tolerance)' --argjson tolerance "$2"
    assert_records run.json 'results | all(.status == "ok" and (.counts | keys) == ["cycles", "instructions"])
        and all(.[].metrics[] | select(.value); .source == "emulated" and .flag == null)
        and all(.[].metrics[] | select(.topdown == 1); .split == null)'
}

@test "the advisor names each workload on Haswell, and top-down is Intel's" {
    assert_diagnoses haswell 0.05
}

@test "the advisor and top-down are correct on Skylake" {
    assert_diagnoses skylake 0.05
}

# PERF_METRICS rounds each share to a 255th, in both blocks.
@test "the advisor and top-down are correct on Ice Lake" {
    assert_diagnoses icelake 1
}

@test "the advisor and top-down are correct on Golden Cove" {
    assert_diagnoses alderlake-p 1
}

@test "the advisor and top-down are correct on Zen 4, and every format has the advice" {
    assert_diagnoses zen4 0.05
    barecount report run.json >table
    assert_contains "$(<table)" "  verdict: bound by memory latency: L2 (from the emulator's counts)"
    grep -Eq '^      memory_bound +\(99\.[0-9]+\)%  Waiting for loads or stores$' table
    assert_contains "$(<table)" '- busiest_port: the metric has no formula for this CPU'
    (($(wc -L <table) < 80))
    [[ $(grep -c 'verdict:' table) == 11 ]]
    barecount report run.json -o run.csv
    grep -q '^1,qemu:zen4,0,workload.s,scenario=2,advice,verdict,.*,bound by memory latency: L3,' run.csv
    grep -Eq ',scenario=1,ok,backend_bound,99\.[0-9]+,,,%,,,emulated,yes,' run.csv
    [[ $(grep -c '^run,' run.csv) == 1 ]]
    barecount report run.json -o run.html
    [[ $(grep -c '"type":"advice"' run.html) == 11 ]]

    printf '\xef\xbb\xbfRule =slow\r\n  WHEN ipc < 0.01\r\n  try less\r\n' >custom.rules
    barecount report run.json --rules custom.rules -o custom.json
    assert_records custom.json 'map(select(.type == "advice").verdict)
        | length == 11 and .[0] == "=slow" and .[1] == "bound by memory latency: L3"'
    assert_contains "$(barecount report custom.json --format csv)" ",'=slow,"
    run -2 barecount report run.json --rules custom.rules -o custom.rules
    assert_contains "$output" 'is also an input'
}

@test "an image embeds its files, reads more from the drive, and advises on a real halt" {
    require_formulas
    printf '%s\n' 'rule asleep' 'when halted > 0.5 and core_c1 > 0.5' 'show core_c1' >custom.rules
    printf '%s\n' 'include idle' 'advise' 'metric twice %: Too much' '= 2' 'events r01a3' >custom.txt
    barecount image idle/halt -m custom.txt --rules custom.rules --then shutdown -o disk.img 2>/dev/null
    rm custom.txt custom.rules
    USB_DRIVE=(-drive "if=virtio,format=raw,file=disk.img")
    boot_machine -icount shift=7,sleep=off -kernel "$ROOT/build/sim.efi" -append cpu=icelake "${USB_DRIVE[@]}"
    assert_contains "$(<serial.txt)" 'verdict: asleep'
    grep -Eq '^    twice +\(200.00\)%  !! outside 0 to 100%$' serial.txt
    barecount report disk.img -o first.json
    assert_records first.json 'results[0].metrics | .halted.value > 90 and .r01a3.value > 0'
    assert_records first.json 'map(select(.type == "advice").verdict) == ["idle: the core is halted most of the time"]'

    printf 'metric per_cycle = instructions / cycles\r\n' | iconv -f UTF-8 -t UTF-16 | run_mtool disk.img mcopy - ::custom.txt
    echo latency/add -m custom.txt,energy --samples 1 --warm-up 0 | run_mtool disk.img mcopy -o - ::barecount.cfg
    boot_machine -icount shift=7,sleep=off -kernel "$ROOT/build/sim.efi" -append cpu=zen4 "${USB_DRIVE[@]}"
    barecount report disk.img -o both.json
    assert_records both.json 'results[1] | (.metrics.per_cycle.value - 1 / 3 | fabs) < 0.001
        and .metrics.twice == null and .metrics.package_energy.unit == "nJ"
        and (.metrics.package_power.value / (.inputs["energy-pkg"].value / .inputs.ticks.value) - 1 | fabs) < 0.01'
}

@test "the model's default rates give no share and no verdict, and say how to get them" {
    require_formulas
    barecount run -a nop -m overview --samples 1 --warm-up 0 --on qemu:icelake -o run.json
    assert_records run.json 'results[0].metrics | map_values(select(.value)) | keys == ["halted", "ipc"]'
    assert_records run.json 'map(select(.type == "advice") | [.verdict, .run, (.reason | test("--on qemu:CPU,@FILE"))])
        == [[null, [], true]]'
    [[ $(barecount report run.json | grep -c arbitrary) == 1 ]]
}

@test "each core type of a hybrid uses its own formulas" {
    require_formulas
    barecount run -a nop -m topdown,tma_l2_bound --cpus all --samples 1 --warm-up 0 \
        --on qemu:alderlake,cores=2,others=0.01 -o run.json
    assert_records run.json 'results | map([.site.type, (.metrics | has("resource_bound"), (.memory_bound | has("value"))),
            (.inputs | keys | any(test("topdown-fe-bound")), any(test("TOPDOWN_FE_BOUND.ALL")))])
        == [["performance", false, true, true, false], ["efficiency", true, false, false, true]]'
    assert_records run.json 'results[0].metrics.tma_l2_bound | .unit == "%" and (.about | test("L2"))'
}

@test "on Arm, a metric that the PMU cannot count is omitted with its reason" {
    require_aarch64
    require_formulas
    barecount run --arch aarch64 -a 'add x0, x0, 1' -m overview --on qemu -o run.json
    assert_records run.json 'results[0].metrics | .ipc.value > 0 and .ipc.source == "emulated"
        and (.frontend_bound | .value == null and (.reason | test("stall_slot_frontend")))'
    assert_records run.json 'map(select(.type == "advice") | [.verdict, .reason != null]) == [[null, true]]'
}

@test "on the host, a metric is an estimate if its counts are, and there is no verdict without counts" {
    printf '%s\n' 'metric per_add = cycles / 2' 'metric ns = 1e9 * duration_time' >custom.txt
    barecount run -a 'add rax, rbx; add rax, rbx' -m custom.txt --placements 3 -o run.json
    assert_records run.json 'results[0] | .metrics.per_add.source == .counts.cycles.source
        and (.metrics.per_add.value - .counts.cycles.value / 2 | fabs) < 1e-5
        and .metrics.ns.source == "estimate" and (.placements.values | has("per_add"))'
    assert_records run.json 'all(.type != "advice")'
    barecount report run.json --advise -o advised.json
    assert_records advised.json 'map(select(.type == "advice") | [.verdict, .run]) == [[null, ["overview"]]]'
    assert_contains "$(barecount report advised.json)" 'run: -m overview'
}

@test "on the host, the advisor does not suggest the overview that has just run" {
    echo 'include overview' >custom.txt
    echo advise >>custom.txt
    for measurement in overview custom.txt; do
        barecount run -a nop -m $measurement --samples 5 --quiet-wait 0 -o run.json
        assert_records run.json 'map(select(.type == "advice") | .run + .try | any(test("overview"))) == [false]'
    done
}

@test "list shows the measurements, what they leave out on a CPU, and their text" {
    [[ $(barecount list measurements | grep -c '^[a-z]') == 12 ]]
    assert_contains "$(barecount list rules)" 'rule bound by memory bandwidth'
    run -1 barecount list measurements stals
    assert_contains "$output" 'the nearest is stalls'
    require_formulas
    assert_contains "$(barecount list measurements stalls --model haswell)" 'stalled_l3_miss, %        left out: haswell has no'
    assert_contains "$(barecount list measurements tma_l3_bound --model skylake --show-code)" '= (CYCLE_ACTIVITY.STALLS_L2_MISS -'
    barecount list measurements branch --show-code >copy.txt
    echo 'metric extra = 2 * mispredicts' >>copy.txt
    barecount run -a nop -m copy.txt -o run.json
    assert_records run.json 'results[0] | .measurements == ["copy"] and (.metrics | has("branch_mpki") and has("extra"))'
}
