#!/usr/bin/env bats
# Linux and its KVM on the Zen 4 model. `make test-linux` runs this.
load ../support/common
load ../support/sim_rate
load linux
load precise

export SIM_CPU=zen4
RAW_EVENTS=(r0191 r0292 r0393 r0494 r0595 r0696 r0797)

setup_file() {
    cd "$BATS_FILE_TMPDIR" || return
    boot_linux zen4 1 "$BRANCH_RATES" <<'END'
events=branches,r0191,r0292,r0393,r0494,r0595,r0696,r0797
kernel='imul rax, rax; add rbx, rcx'
count_with_perf stat '{instructions,cycles,r0191,r0f03}:u'
sample_with_perf record instructions:u 20000
capture_output profile barecount profile /split.s --samples 300 --format json
sample_precisely 600
load_kvm
run_job host_watchdog -a "$kernel" -e $events,r0f03
run_job kvm_watchdog -a "$kernel" -e $events --on kvm
set_watchdog 0
run_job host -a "$kernel" -e $events,r0f03
compare_spellings spellings \
    '{instructions,L1-dcache-loads,L1-dcache-load-misses,L1-dcache-prefetches,L1-icache-loads,L1-icache-load-misses},L1-dcache-stores,LLC-loads,node-loads' \
    '{instructions,dTLB-loads,dTLB-load-misses,iTLB-loads,iTLB-load-misses,stalled-cycles-frontend},dTLB-stores,stalled-cycles-backend' \
    '{instructions,branch-loads,branch-load-misses,cache-references,cache-misses,cpu/event=0x18e,umask=0x1f,name=tags/}'
run_job kvm -a "$kernel" -e $events,r0f03 --on kvm
END
}

# assert_all_counts FILE [EVENT...]: `branches`, RAW_EVENTS and those events have the model's counts.
assert_all_counts() {
    local rates
    mapfile -t rates < <(format_rates "${RAW_EVENTS[@]}" "${@:2}")
    assert_counts "$1" 2 "branches=$(sim_rate 0xc2)" "${rates[@]}"
}

@test "Linux's AMD driver accepts the model, and the NMI watchdog starts" {
    assert_clean_log
    grep 'Performance Events: Fam17h+ .*AMD PMU driver' dmesg
    grep -E 'generic (registers|counters): +6$' dmesg
    grep 'NMI watchdog: Enabled' dmesg
}

@test "perf stat gets the model's counts, with a merged pair among them" {
    assert_perf_counts stat 3 "$(sim_rate 0x191)" "$(sim_rate 0xf03)"
}

@test "perf's spellings program the same events here" {
    assert_same_events spellings 15
}

@test "perf record gets a sample for each period" {
    assert_perf_samples record
}

@test "--on host counts more events than counters, with the watchdog on and off" {
    assert_all_counts host_watchdog r0f03
    assert_all_counts host r0f03
    assert_records host_watchdog 'machine.pmu.unused | length == 1 and (.[0].reason | test("nmi_watchdog"))'
    assert_records host 'machine.pmu.unused == []'
}

@test "profile --on host samples on counter overflows" {
    assert_profile profile
}

@test "perf mem and perf record -b report the planted loads and branches" {
    assert_perf_loads 8 0
    assert_perf_branches
}

@test "profile --on host samples with IBS and LbrExtV2" {
    assert_host_lines host_precise '[11, 12, 13, 14, 15, 17, 18]'
    assert_host_loads 8 IBS 0
    assert_host_branches LbrExtV2
}

@test "--on kvm counts more events than counters with the watchdog on" {
    assert_records kvm_watchdog 'machine | .target == "kvm" and .host_cpu == 0'
    assert_records kvm_watchdog 'machine.pmu.unused | length == 1 and (.[0].reason | test("watchdog"))'
    assert_all_counts kvm_watchdog
}

@test "--on kvm counts them with the watchdog off, and a merged event too" {
    assert_records kvm 'machine.pmu.unused == []'
    assert_all_counts kvm r0f03
}

@test "the guest of --on kvm has the host's caches" {
    # shellcheck disable=SC2016 # $caches is jq's
    assert_records kvm 'machine.cpu.caches | length == 4 and . == $caches' \
        --argjson caches "$(jq 'select(.type == "machine").cpu.caches' host)"
}
