#!/usr/bin/env bats
# Linux on the Sapphire Rapids model. `make test-linux` runs this.
load ../support/common
load ../support/sim_rate
load linux
load precise

export SIM_CPU=sapphirerapids
RAW_EVENTS=(r0191 r0292 r0393 r0494 r0595 r0696 r0797 r0898 r0999 r01d1 r0148)

# Of 15 slots, the programmable top-down events put 4.5 in the back end, 3 of them in memory.
# The front end has 3 and 6 retire, since any impossible share of level 1 would remove them all.
setup_file() {
    cd "$BATS_FILE_TMPDIR" || return
    boot_linux sapphirerapids 1 "r02a4=4.5 r10a4=3 r019c=3 r10ad=0 r02c2=6 $BRANCH_RATES" <<'END'
events=r0191,r0292,r0393,r0494,r0595,r0696,r0797,r0898,r0999,r01d1,r0148,ref-cycles
offcore=cpu/event=0x2a,umask=1,offcore_rsp
count_with_perf stat '{instructions,cycles,ref-cycles,slots,r0191,r01d1,r0148,r04a4}:u'
count_with_perf extra "{instructions,$offcore=0x10001/,$offcore=0x10002/}:u"
count_with_perf shares '{slots,topdown-retiring,topdown-bad-spec,topdown-fe-bound,topdown-be-bound,topdown-heavy-ops,topdown-br-mispredict,topdown-fetch-lat,topdown-mem-bound}:u'
sample_with_perf record instructions:u 20000
capture_output profile barecount profile /split.s --samples 300 --format json
sample_precisely 600
run_job host_watchdog -a 'imul rax, rax; add rbx, rcx' -e $events
run_job host_shares -a nop -e slots,topdown-retiring,topdown-mem-bound
run_job host_topdown -a nop -m topdown
set_watchdog 0
run_job host -a 'imul rax, rax; add rbx, rcx' -e $events
# Most cache events count only on the first four counters.
compare_spellings spellings \
    '{instructions,L1-dcache-loads,L1-dcache-load-misses,L1-dcache-stores,L1-icache-load-misses,branch-loads,branch-load-misses,cpu/event=0xc4,name=jumps/,cpu/event=0xc5,period=1000/},L1-dcache-store-misses,L1-icache-loads,stalled-cycles-frontend' \
    '{instructions,dTLB-loads,dTLB-load-misses,LLC-loads,LLC-load-misses,branch-misses/name=wrong/u,cpu/r1a8/,r1c2:uI},iTLB-loads,LLC-prefetches,node-stores,idle-cycles-backend' \
    '{instructions,Data-TLB-write-ops,d-tlb-write-miss,LLC-stores,LLC-store-misses,cpu-cycles,branches,cache-misses}:uH' \
    '{instructions,iTLB-load-misses,cpu/mem-loads-aux/,L2-loads,cpu/config=0x12a,config1=0x10002/,cpu/event=0xa3,umask=4,cmask=4,inv,edge/}'
echo 3 >/proc/sys/kernel/perf_event_paranoid
capture_output paranoid unshare -U barecount run -a nop --samples 1 --format json
echo 2 >/proc/sys/kernel/perf_event_paranoid
capture_output unprivileged unshare -U barecount run -a nop --samples 9 --format json
echo 0 >/sys/bus/event_source/devices/cpu/rdpmc
run_job no_rdpmc -a nop
END
}

@test "Linux's Intel driver accepts the model, and the NMI watchdog starts" {
    assert_clean_log
    grep 'Performance Events: .*Sapphire Rapids events.*full-width counters, Intel PMU driver' dmesg
    grep -E 'generic (registers|counters): +8$' dmesg
    grep 'NMI watchdog: Enabled' dmesg
}

# The model doubles the count of an event on a counter that its own constraints forbid.
@test "perf stat gets the model's counts from fixed, constrained and offcore events" {
    assert_perf_counts stat 3 4 15 "$(sim_rate 0x191)" "$(sim_rate 0x1d1)" "$(sim_rate 0x148)" "$(sim_rate 0x4a4)"
    assert_perf_counts extra "$(sim_rate 0x12a 0x10001)" "$(sim_rate 0x12a 0x10002)"
}

@test "perf's spellings program the same events here" {
    assert_same_events spellings 27
}

@test "perf stat gets the model's top-down shares" {
    # shellcheck disable=SC2016 # $1 is awk's
    [[ $(awk -F';' 'NR == 1 { slots = $1 } { printf "%.0f ", 255 * $1 / slots }' shares) == '255 102 26 51 76 17 13 34 51 ' ]]
}

@test "perf record gets a sample for each period" {
    assert_perf_samples record
}

@test "--on host counts more events than counters, with the watchdog on and off" {
    mapfile -t rates < <(format_rates "${RAW_EVENTS[@]}")
    assert_counts host_watchdog 2 ref-cycles=4 "${rates[@]}"
    assert_counts host 2 ref-cycles=4 "${rates[@]}"
    assert_records host_watchdog 'machine.pmu.unused | length == 1 and (.[0].reason | test("nmi_watchdog"))'
    assert_records host 'machine.pmu.unused == []'
}

@test "--on host gives top-down shares, from PERF_METRICS and from programmable events" {
    assert_counts host_shares 1 slots=15 topdown-retiring=6 topdown-mem-bound=3
    assert_records host_topdown 'results[0].metrics | [.backend_bound, .memory_bound, .core_bound] | map(.value | round) == [30, 20, 10]'
}

@test "profile --on host samples on counter overflows" {
    assert_profile profile
}

@test "perf mem and perf record -b report the planted loads and branches" {
    assert_perf_loads 8 5
    assert_perf_branches
}

@test "profile --on host samples with PEBS and LBR" {
    assert_host_lines host_precise '[11, 12, 13, 14, 15, 17, 18]'
    assert_host_loads 8 PEBS 5
    assert_host_branches LBR
}

@test "--on host counts without privileges, and names the setting that forbids it" {
    assert_counts unprivileged 1
    assert_records paranoid 'machine.pmu.absence | test("perf_event_paranoid is 3")'
    assert_records no_rdpmc 'machine.pmu.absence | test("forbids rdpmc")'
    assert_records no_rdpmc 'results[0].counts.instructions | has("reason") and (has("value") | not)'
}
