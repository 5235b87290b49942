# Events, through the shipped image. sim.efi counts each encoding at its custom rate, and double on a
# counter that may not count it.
load ../support/common
load ../support/boot
load ../support/sim_rate

# measure_events CPU[,OPTION...] EVENTS: one nop. Records go to `out`, and the model's lines to `log`.
measure_events() {
    export SIM_CPU=${1%%,*}
    timeout 120 barecount run -a nop --samples "${SAMPLES:-5}" --on "qemu:$1,trace" -e "$2" --format json \
        >out 2>log || { grep -v wrmsr log && return 1; }
    grep -q 'sim: restored' log
}

# assert_encoding EVENT CONFIG [EXTRA_MSR_VALUE]: EVENT has the model's rate for that encoding.
assert_encoding() {
    # shellcheck disable=SC2016 # jq's variables
    assert_records out 'results[0].counts[$event].value == $rate' --arg event "$1" \
        --argjson rate "$(sim_rate "${@:2}")"
}

# assert_not_counted EVENT REASON
assert_not_counted() {
    # shellcheck disable=SC2016 # jq's variables
    assert_records out 'results[0].counts[$event] | (has("value") | not) and (.reason | contains($reason))' \
        --arg event "$1" --arg reason "$2"
}

assert_pass_count() {
    assert_records out "results[0] | .passes == $1 and .counts.instructions.value == 1
        and .counts.cycles.value == 3"
}

require_events() {
    barecount list events --model "$1" &>/dev/null || skip "this build has no events for $1"
}

# Events that any counter of Sandy Bridge or Haswell can count.
NINE_EVENTS=(MACHINE_CLEARS.SMC=0x04c3 RESOURCE_STALLS.ANY=0x01a2 L1D.REPLACEMENT=0x0151
    branches=0xc4 branch-misses=0xc5 r02a1=0x02a1 cache-misses=0x412e
    RS_EVENTS.EMPTY_END=0x184015e LSD.UOPS:c4=0x40001a8)

assert_nine_events() {
    local names=("${NINE_EVENTS[@]%=*}") event
    require_events "$1"
    measure_events "$1" "$(IFS=, && echo "${names[*]}")"
    for event in "${NINE_EVENTS[@]}"; do
        assert_encoding "${event%=*}" "${event#*=}"
    done
    assert_pass_count "$2"
}

@test "nine events take two passes on eight counters" {
    assert_nine_events sandybridge 2
}

@test "nine events take three passes on four counters" {
    assert_nine_events haswell 3
}

@test "Haswell's L1D stalls are written as CMASK 12 on counter 2, by name or by code" {
    require_events haswell
    measure_events haswell branches,cycle_activity.stalls_l1d_pending,r0148,ex_ret_instr,branch-misses:u
    grep -q 'sim: wrmsr 0x188 0xc430ca3$' log
    assert_encoding cycle_activity.stalls_l1d_pending 0x0c000ca3
    assert_encoding r0148 0x0148
    assert_not_counted ex_ret_instr "haswell has no such event"
    assert_records out 'results[0].counts["branch-misses:u"].value == 0'
    assert_pass_count 2
}

@test "two front-end events get separate passes" {
    require_events skylake
    measure_events skylake FRONTEND_RETIRED.DSB_MISS,FRONTEND_RETIRED.L1I_MISS,ref-cycles
    assert_encoding FRONTEND_RETIRED.DSB_MISS 0x01c6 0x11
    assert_encoding FRONTEND_RETIRED.L1I_MISS 0x01c6 0x12
    assert_records out 'results[0].counts["ref-cycles"].value == 128'
    assert_pass_count 2
}

@test "the watchdog's counter does not disturb an event that must count alone" {
    require_events skylake
    barecount image -a nop -e FRONTEND_RETIRED.DSB_MISS --format json --then shutdown -o x.efi
    MACHINE=q35,hpet=off boot_sim x.efi cpu=skylake
    mv serial.jsl out
    assert_records out 'machine.state.timeout_source == "counter"'
    assert_encoding FRONTEND_RETIRED.DSB_MISS 0x01c6 0x11
    assert_pass_count 2
}

@test "offcore events share a pass two at a time, and load latency has its own" {
    require_events sapphirerapids
    local latency=MEM_TRANS_RETIRED.LOAD_LATENCY_GT_32 raw=cpu/event=0x2b,umask=1,offcore_rsp=0x10400/
    # An event that needs PEBS has no default rate that identifies it.
    measure_events sapphirerapids,r01cd:32=7 "OCR.DEMAND_DATA_RD.ANY_RESPONSE,OCR.DEMAND_CODE_RD.ANY_RESPONSE,$raw,$latency,slots"
    assert_encoding OCR.DEMAND_DATA_RD.ANY_RESPONSE 0x012a 0x10001
    assert_encoding OCR.DEMAND_CODE_RD.ANY_RESPONSE 0x012a 0x10004
    assert_encoding "$raw" 0x012b 0x10400
    assert_records out "results[0].counts[\"$latency\"].value == 7"
    assert_encoding slots 0x01a4
    assert_pass_count 3
}

@test "an Atom's second offcore register goes with its second unit mask" {
    require_events goldmontplus
    local read=OFFCORE_RESPONSE.DEMAND_DATA_RD.ANY_RESPONSE custom=OFFCORE_RESPONSE:offcore_rsp=0x10002
    measure_events goldmont-plus "$read,$custom"
    assert_encoding "$read" 0x01b7 0x10001
    assert_encoding "$custom" 0x01b7 0x10002
    assert_pass_count 1
}

@test "version 6 takes the second unit mask, and reaches its tenth counter" {
    local wide=cpu/event=0xc4,umask2=1/ equal=cpu/event=0xae,umask=1,cmask=2,eq/
    measure_events lunarlake-p "$wide,$equal,branches:counter=9"
    assert_encoding "$wide" 0x100000000c4
    assert_encoding "$equal" 0x10020001ae
    assert_encoding branches:counter=9 0xc4
    grep -q 'sim: wrmsr 0x1925 0x4300c4$' log
    assert_records out 'machine.pmu | .programmable == 10 and .unused == []'
}

@test "each core type of a hybrid has its own names and counters" {
    require_events alderlake
    measure_events alderlake-p BR_INST_RETIRED.COND
    assert_encoding BR_INST_RETIRED.COND 0x11c4
    assert_records out 'machine.pmu | .programmable == 8 and .fixed == 4 and .unused == []'
    measure_events alderlake-e BR_INST_RETIRED.COND
    assert_encoding BR_INST_RETIRED.COND 0x7ec4
    assert_records out 'machine.pmu | .programmable == 6 and .fixed == 3 and .unused == []'
}

@test "an unknown model keeps raw codes on its first four counters" {
    measure_events unknown-intel r0111,r0112,r0113,r0114,r0115,branches
    for code in 11 12 13 14 15; do
        assert_encoding "r01$code" "0x01$code"
    done
    assert_pass_count 2
}

@test "AMD's high event bits and merged counters" {
    require_events zen4
    local flops=fp_ret_sse_avx_ops.mult_flops slots=de_no_dispatch_per_slot.backend_stalls
    measure_events zen4 "$flops,$slots,cpu/event=0x28f,umask=4/,r0103,branches"
    assert_encoding "$flops" 0x0203
    assert_encoding r0103 0x0103
    assert_encoding "$slots" 0x100001ea0
    assert_encoding cpu/event=0x28f,umask=4/ 0x20000048f
    assert_encoding branches 0xc2
    assert_pass_count 2
}

@test "events that are read with rdmsr are counted, or have a reason" {
    local written=msr/0xe8,0x1a4=0xf/
    measure_events skylake,no-msr=0x641 "aperf,mperf,smi-count,core-c6-residency,energy-gpu,msr/0x9999/,$written"
    assert_records out 'results[0].counts | [.aperf, .mperf, .["smi-count"], .["core-c6-residency"],
        .["msr/0xe8,0x1a4=0xf/"]] | map(.value) == [96, 128, 0, 0, 96]'
    assert_not_counted energy-gpu "no MSR 0x641"
    assert_not_counted msr/0x9999/ "no MSR 0x9999"
    grep -q 'sim: wrmsr 0x1a4 0xf$' log
    assert_pass_count 2
}

@test "a KVM guest gives a reason for what it hides, and counts the rest" {
    local offcore=cpu/event=0xb7,umask=1,offcore_rsp=0x10001/
    measure_events kvm-intel "branches,$offcore,cycles:any,aperf,smi-count,msr/0x611/"
    assert_encoding branches 0xc4
    assert_not_counted "$offcore" hypervisor
    assert_not_counted cycles:any "'any' field"
    assert_not_counted aperf "virtual CPU"
    assert_not_counted smi-count hypervisor
    assert_not_counted msr/0x611/ "reads 0"
    assert_pass_count 1

    measure_events kvm-amd cpu/event=0x1a0,umask=1/
    assert_encoding cpu/event=0x1a0,umask=1/ 0x1000001a0
    assert_pass_count 1

    measure_events kvm-no-pmu branches
    assert_not_counted branches "KVM gives this guest no PMU"
}

EIGHT_CODES=(0x191 0x292 0x393 0x494 0x595 0x696 0x797 0x898)

# assert_eight_events CPU[,OPTION...] [MORE_EVENTS]: measures the events of EIGHT_CODES, and checks each count.
assert_eight_events() {
    local code
    measure_events "$1" "$(printf 'r%04x,' "${EIGHT_CODES[@]}")${2:-branches}"
    for code in "${EIGHT_CODES[@]}"; do
        assert_encoding "$(printf r%04x "$code")" "$code"
    done
}

@test "a guest disables the counter that its host's watchdog uses, and rejects a filtered event" {
    local plain=(branches branch-misses cache-references cache-misses bus-cycles slots r01c4:counter=6)
    measure_events kvm-intel,filtered-event=0x77,r0178=0 \
        "$(printf '%s,' "${plain[@]}")r0177,r0178,r0179:u,ref-cycles"
    assert_records out 'machine.pmu.unused | map(.counter) == ["counter 7"] and (.[0].reason | test("watchdog"))'
    assert_records out 'results[0].counts | del(.r0177, .r0178, .["r0179:u"]) | length == 10 and all(.value > 0)'
    assert_not_counted r0177 "the host filters it"
    assert_records out 'results[0].counts | .r0178.value == 0 and .["r0179:u"].value == 0'
    assert_pass_count 2

    assert_eight_events kvm-zen3 r0103,r0203,r005f
    assert_records out 'machine.pmu.unused | map(.counter) == ["counter 5"]'
    assert_encoding r0103 0x103
    assert_encoding r0203 0x203
    assert_not_counted r005f "does not merge"
    assert_pass_count 4
}

@test "an event that the host deschedules in a pass is counted in a further pass" {
    local reads
    for reads in 2500 2500-3500; do
        SAMPLES=100 assert_eight_events "kvm-amd,no-watchdog,host-perf=2@$reads"
        assert_records out 'machine.pmu.unused == [] and results[0].passes > 2'
        assert_records out 'results[0].counts | .cycles.value == 3 and .instructions.value == 1'
    done
}

@test "initial garbage, wrapping counters and firmware's counters change no count" {
    measure_events icelake,junk,wrap,firmware=0,firmware=f1,firmware=f2 \
        branches,r01b7:offcore_rsp=0x10001,ref-cycles,ref-cycles:u
    assert_records out 'results[0].counts["ref-cycles"].value == 128'
    assert_not_counted ref-cycles:u "firmware runs this counter"
    assert_encoding branches 0xc4
    assert_encoding r01b7:offcore_rsp=0x10001 0x01b7 0x10001
    assert_records out 'machine.pmu.unused | map(.counter) == ["counter 0", "fixed counter 1"]'
    assert_pass_count 2

    measure_events k10,junk,wrap,firmware=1 branches,branch-misses
    assert_encoding branches 0xc2
    assert_encoding branch-misses 0xc3
    assert_pass_count 2
}

@test "a counter that firmware reprograms during a measurement is disabled" {
    SAMPLES=1500 measure_events haswell,steal=0@6000 branches,branch-misses,cache-misses,cache-references
    assert_encoding branches 0xc4
    assert_encoding cache-references 0x4f2e
    assert_records out 'machine.pmu.unused == []'
    assert_pass_count 2
}

@test "energy is the register's count in its unit, 2^-16 J here" {
    measure_events zen4,wrap energy-pkg,msr/0xc001029b/
    assert_records out 'results[0].counts | .["energy-pkg"].unit == "nJ"
        and (.["energy-pkg"].value / .["msr/0xc001029b/"].value * 65536e-9 - 1 | fabs) < 0.02'
}

@test "a dead counter affects only the events that need it" {
    measure_events haswell,dead=2 r0148,branches
    assert_not_counted r0148 "needs counter 2"
    assert_encoding branches 0xc4
}

@test "counter 3 is not used where TSX corrupts it" {
    measure_events skylake-tfa branches,branch-misses,cache-misses,cache-references
    assert_encoding cache-references 0x4f2e
    assert_records out 'machine.pmu.unused[0] | .counter == "counter 3" and (.reason | contains("TSX"))'
    assert_pass_count 2
}

@test "list events searches names and descriptions, within 80 columns" {
    require_events cascadelakex
    run -0 barecount list events stalls_l1d_p --model Haswell
    assert_contains "$output" "event=0xa3,umask=0x0c,cmask=12; counter 2"
    run -0 barecount list events "l1 data cache" --model haswell
    assert_contains "$output" CYCLE_ACTIVITY.STALLS_L1D_PENDING
    run -0 barecount list events 'br_inst_retired.con?' --model "Alder Lake"
    assert_contains "$output" "Events of alderlake-p"
    assert_contains "$output" "Events of alderlake-e"
    barecount list events --model '*' >all
    run -1 grep -E '.{81}' all
    run -0 barecount list events
    assert_contains "$output" energy-pkg
}

@test "list events supports Arm's cores" {
    require_events cortex-a72
    run -0 barecount list events l1d_cache_refill --model cortex-a72
    assert_contains "$output" event=0x03
}

@test "misspelt events and models suggest the nearest" {
    require_events haswell
    run -2 barecount run -a nop -e uops_isued.any
    assert_contains "$output" "did you mean UOPS_ISSUED.ANY?"
    run -1 barecount list events uops_isued.any --model haswell
    assert_contains "$output" "did you mean UOPS_ISSUED.ANY?"
    run -2 barecount list events --model hazwell
    assert_contains "$output" "did you mean haswell?"
}

@test "the event table builds without data and warns, and rejects an invalid directory" {
    run -0 make -C "$ROOT" B="$PWD/b" CFLAGS=-O0 EVENTS=none "$PWD/b/events/table.bin"
    assert_contains "$output" "No event data"
    run -2 make -C "$ROOT" B="$PWD/b" LINUX_SOURCE= EVENTS="$PWD" "$PWD/b/events/table.bin"
    assert_contains "$output" "neither a Linux source tree nor"
    run -0 make -C "$ROOT" B="$PWD/b" LINUX_SOURCE= EVENTS=tests/unit/fixtures/perfmon "$PWD/b/events/table.bin"
    grep -q TWO.CODES b/events/table.bin

    # make update-events, from local repositories.
    mkdir -p arm/pmu
    echo '{"cpuid": "0x41fff", "pmu_architecture": "pmuv3", "events": [{"code": 7, "name": "TOY_STORES"}]}' >arm/pmu/cortex-toy.json
    cp -r "$ROOT"/tests/unit/fixtures/{perfmon,linux} .
    for repository in arm perfmon linux; do
        git -C $repository init -q
        git -C $repository add .
        git -C $repository -c user.name=test -c user.email=test@example.com commit -qm data
    done
    local make=(make -C "$ROOT" B="$PWD/b" LINUX_SOURCE= EVENT_DATA="$PWD/data" PERFMON_URL="file://$PWD/perfmon"
        ARM_DATA_URL="file://$PWD/arm" LINUX_URL="file://$PWD/linux")
    run -0 "${make[@]}" update-events
    run -2 "${make[@]}" update-events PERFMON_URL="file://$PWD/missing"
    run -0 "${make[@]}" "$PWD/b/events/table.bin"
    for name in TWO.CODES SLOTS.EMPTY TOY_STORES; do
        grep -qi $name b/events/table.bin
    done
}

@test "list events knows current CPUs, and their other names" {
    require_events arrowlake-p
    for pair in raptorlake=alderlake-e 'Raptor Lake-P=alderlake-p' turin=zen5 coffeelake=skylake pantherlake=pantherlake-p; do
        run -0 barecount list events --model "${pair%=*}"
        assert_contains "$output" "Events of ${pair#*=},"
    done
}

@test "an image takes the spellings of perf, libpfm4 and LIKWID, and counts a group in one pass" {
    require_events skylake
    measure_events skylake "r0191,r0292,r0393,{LLC-loads,LLC-load-misses,cpu/event=0xc4,name=jumps/}:uk,task-clock,\
skl::L2_RQSTS:MISS,UOPS_ISSUED_ANY:PMC0,{r0194,r0195,r0196,r0197,r0198}"
    assert_encoding LLC-loads:uk 0x1b7 0x3fc0010001
    assert_encoding LLC-load-misses:uk 0x1b7 0x3ffc020001
    assert_encoding jumps 0xc4
    assert_encoding skl::L2_RQSTS:MISS 0x3f24
    assert_encoding UOPS_ISSUED_ANY:PMC0 0x10e
    assert_not_counted task-clock software
    assert_not_counted r0198 "group does not fit"
    assert_records out 'results[0].counts | [.["LLC-loads:uk", "LLC-load-misses:uk", "jumps"].pass] | unique == [0]'
}
