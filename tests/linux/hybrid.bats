#!/usr/bin/env bats
# Linux on the Alder Lake model, with a P-core and an E-core, each in a NUMA node of its own.
# `make test-linux` runs this.
load ../support/common
load ../support/sim_rate
load linux

RAW_EVENTS=(r0191 r0292 r0393 r0494 r0595 r0696 r0797 r0898 r0999)

setup_file() {
    cd "$BATS_FILE_TMPDIR" || return
    QEMU_OPTIONS=()
    for node in 0 1; do
        QEMU_OPTIONS+=(-object "memory-backend-ram,id=ram$node,size=768M" -numa "node,cpus=$node,memdev=ram$node")
    done
    boot_linux alderlake 2 <<'END'
# With two cores the model's own time shows in the TSC, so Linux would throttle the sampling.
echo 0 >/proc/sys/kernel/perf_cpu_time_max_percent
cpu=0
for pmu in cpu_core cpu_atom; do
    taskset -p $((1 << cpu)) $$
    cp /sys/bus/event_source/devices/$pmu/cpus $pmu.cpus
    count_with_perf $pmu.stat "{$pmu/event=0xc0/,$pmu/event=0x3c/,$pmu/event=0x91,umask=1/}:u"
    run_job $pmu.host -a 'imul rax, rax; add rbx, rcx' -e r0191,r0292,r0393,r0494,r0595,r0696,r0797,r0898,r0999 --cpus $cpu
    set_watchdog 0
    sample_with_perf $pmu.record $pmu/event=0xc0/u 20000
    compare_spellings $pmu.spellings \
        "{$pmu/event=0xc0/,$pmu/L1-dcache-loads/,$pmu/L1-icache-load-misses/,$pmu/dTLB-load-misses/,$pmu/LLC-loads/}" \
        "{$pmu/event=0xc0/,$pmu/L1-dcache-stores/,$pmu/iTLB-load-misses/,$pmu/dTLB-store-misses/,$pmu/branch-load-misses/,$pmu/branch-misses/}"
    set_watchdog 1
    capture_output $pmu.profile barecount profile /split.s --samples 300 --format json --cpus $cpu
    cpu=$((cpu + 1))
done
taskset -p 3 $$
run_job local_node memory/latency -p size=16K --pages 4K --cpus 0,1
run_job other_node memory/latency -p size=16K --pages 4K --cpus 0 --node 1
capture_output no_node barecount run -a nop --node 2
mknod /dev/kvm c 1 3
run_job kvm -a nop --on kvm
END
}

@test "Linux's Intel driver accepts the hybrid model, with a PMU for each core type" {
    assert_clean_log
    grep 'Performance Events: .*Alderlake Hybrid events' dmesg
    [[ $(<cpu_core.cpus) == 0 && $(<cpu_atom.cpus) == 1 ]]
    [[ $(grep -A3 'cpu_core PMU driver' dmesg) =~ generic\ [a-z]+:\ +8 ]]
    [[ $(grep -A3 'cpu_atom PMU driver' dmesg) =~ generic\ [a-z]+:\ +6 ]]
}

@test "perf stat gets the model's counts on each core type" {
    # QEMU has one instruction count, so the idle core's timer ticks add to that of the busy core.
    export MAX_EXTRA_INSTRUCTIONS=40000
    assert_perf_counts cpu_core.stat 3 "$(sim_rate 0x191)"
    assert_perf_counts cpu_atom.stat 3 "$(sim_rate 0x191)"
}

@test "perf's spellings program the same events here, on each core type" {
    assert_same_events cpu_core.spellings 9
    assert_same_events cpu_atom.spellings 9
}

# The cores share the model's one alarm, which can be lost until the next tick. So periods go missing.
@test "perf record samples the program on each core type" {
    for pmu in cpu_core cpu_atom; do
        sample_count=$(perf script --force -i $pmu.record.data -F ip | grep -c '^ *4010[01][0-9a-f]$')
        echo "$pmu: $sample_count of 200 periods have a sample in the program"
        ((sample_count >= 20 && sample_count <= 201))
    done
}

@test "--on host counts more events than counters on each core type" {
    mapfile -t rates < <(format_rates "${RAW_EVENTS[@]}")
    assert_counts cpu_core.host 2 "${rates[@]}"
    assert_counts cpu_atom.host 2 "${rates[@]}"
    assert_records cpu_core.host 'machine.pmu.programmable == 8'
    assert_records cpu_atom.host 'machine.pmu.programmable == 6'
}

@test "profile --on host samples on each core type" {
    assert_profile cpu_core.profile
    assert_profile cpu_atom.profile
}

@test "--on host takes memory from the core's NUMA node, or from --node" {
    assert_records local_node 'results | map([.site.node, .buffers[].node]) == [[0, 0], [1, 1]]'
    assert_records other_node 'results | map([.site.node, .buffers[].node]) == [[0, 1]]'
    assert_contains "$(<no_node.stderr)" 'node 2 has no memory'
}

@test "--on kvm reports that a hybrid CPU has no guest PMU" {
    assert_contains "$(<kvm.stderr)" 'KVM offers none on a hybrid CPU'
}
