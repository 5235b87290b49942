#!/usr/bin/env bats
# `--on kvm` on the KVM of Debian's arm64 Linux, which runs once, at EL2 on QEMU's PMU.
# tests/arm-host/kvm_init has the jobs. `make test-arm-kvm` runs this.
# shellcheck disable=SC2016 # the variables in single quotes are jq's
load ../support/common
load linux

setup_file() {
    cd "$BATS_FILE_TMPDIR" || return
    create_root kvm_init
    install_program "$ARM64/root/usr/bin/qemu-system-aarch64"
    install_program "$ARM64/hold_counter"
    cp --parents /usr/share/qemu/firmware/*aarch64*.json root/
    install -D "$ROOT/build/firmware/aarch64-code.fd" root/usr/share/AAVMF/AAVMF_CODE.fd
    assemble_kernel three 'add x2, x2, x3; nop; mul x4, x4, x4' >root/three
    # QEMU counts few events, so these differ in their filter or their counter.
    echo "--samples 7 -e r8:k,r8:u,r11:k,r11:u$(printf ',cpu/event=8,counter=%d/' {0..5})" >root/events
    {
        assemble_kernel undefined 'udf 0'
        assemble_kernel endless 'b .'
        assemble_kernel increment 'mov x2, 0x3f; msr pmswinc_el0, x2; msr pmswinc_el0, x2'
    } >root/kernels
    boot_linux -m 2G -smp 2 -machine virt,virtualization=on,gic-version="${ARM_KVM_GIC-3}" \
        -cpu "${ARM_KVM_CPU-neoverse-n1}"
}

# read_job NAME: writes that job's records to the file NAME, and prints its messages.
read_job() {
    sed -n "s/^$1 {/{/p" "$BATS_FILE_TMPDIR/console" >"$1"
    grep "^$1 [^{]" "$BATS_FILE_TMPDIR/console" || true
    assert_records "$1" '.[-1].type == "end"'
}

# assert_counts FILE INDEX COUNTER_COUNT: that result has the exact counts of `three` at EL1, and no
# value for the events that are tied to a counter from COUNTER_COUNT upwards. It may be noisy, since
# QEMU adds the other core's instructions to a sample that they interrupt.
assert_counts() {
    assert_records "$1" 'results[$index] | (.status | IN("ok", "noisy")) and .passes > 1
        and (.counts | del(.r0) | map_values(.value)) ==
            {cycles: 12, instructions: 3, "r8:k": 3, "r11:k": 12, "r8:u": 0, "r11:u": 0}
            + ([range(6) | {"cpu/event=8,counter=\(.)/": (if . < $count then 3 else null end)}] | add)' \
        --argjson index "$2" --argjson count "$3"
}

@test "a job with more events than counters gets every count, on the core that --cpus names" {
    read_job free
    assert_records free 'machine | .target == "kvm" and .host_cpu == 1 and .cpu.hypervisor == "KVM"
        and .emulated and .pmu.programmable == 6 and .pmu.fixed == 1'
    assert_counts free 0 6
}

@test "kernels run at EL1, and a fault or a hang affects only that kernel" {
    read_job free
    assert_records free 'results[1:] | map(.status) == ["fault", "timeout", "ok"] and .[2].counts.r0.value == 2'
}

# The guest's cycle counter then needs a chained pair of the host's 32-bit event counters.
@test "no event reads a false 0 while the host holds the cycle counter" {
    read_job watchdog
    assert_records watchdog 'machine.pmu.unused | length > 0 and all(.reason | test("nmi_watchdog"))'
    assert_counts watchdog 0 "$(jq 'select(.type == "machine").pmu | if .width == 32 then 4 else 5 end' watchdog)"
}

@test "no event reads a false 0 on either core while the host holds an event counter" {
    read_job pinned_event
    assert_records pinned_event 'results | map(.cpu) == [0, 1]'
    assert_counts pinned_event 0 5
    assert_counts pinned_event 1 5
}

@test "each virtual CPU is pinned to its core" {
    [[ $(grep ^affinity "$BATS_FILE_TMPDIR/console" | tr -d '\r' | xargs) == \
        'affinity CPU 0/KVM 0 affinity CPU 1/KVM 1' ]]
}

@test "no event reads a false 0 if the host takes a counter after the self-check" {
    read_job late_event
    assert_records late_event '(machine.pmu.unused // []) == [] and results[2].passes > 2'
    for index in 0 1 2; do
        assert_counts late_event $index 6
    done
}

@test "profile samples on the guest's overflow interrupt" {
    read_job profile
    assert_records profile '.[2] | .event == "cycles" and .samples > 100 and (.instructions | length > 1)'
}

@test "--ring 3 is rejected, since QEMU would let it read the host's counters" {
    grep -q '^ring3 .*--ring 3 would read the wrong counters' "$BATS_FILE_TMPDIR/console"
}
