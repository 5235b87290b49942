#!/usr/bin/env bats
# The native AArch64 build of barecount, and its --on host. `make test-arm-host` runs this.
load ../support/common
load linux

SOURCE=$BATS_TEST_DIRNAME/../..

run_in_qemu_user() {
    PATH=$ARM64/bin:$PATH qemu-aarch64 -cpu "$1" -L "$ARM64/root" "$ARM64/build/barecount" "${@:2}"
}

# run_host_jobs CPU: leaves a file of records for each job of tests/arm-host/init.
run_host_jobs() {
    create_root init
    { assemble_kernel store 'str x0, [x2]' && assemble_kernel undefined 'udf 0' &&
        assemble_kernel endless 'b .'; } >root/faults
    boot_linux -m 512 -machine virt -cpu "$1"
    for name in forbidden allowed faults profile trace; do
        sed -n "s/^$name {/{/p" console >"$name"
        [[ -s $name ]] || ! cat console
    done
}

@test "under qemu-user every kind of kernel runs, and every count is labelled emulated" {
    run run_in_qemu_user cortex-a72 run -o out.json --samples 3 --timeout 100 -a 'mul x0, x0, x0' latency memory/{latency,read,write} -p size=16K \
        "$SOURCE"/examples/{hash,tile}.c "$SOURCE/tests/kernels/strings.c"
    assert_records out.json 'machine | .emulated and .target == "host" and .cpu.arch == "aarch64"
        and .cpu.brand == "Cortex-A72 r0p3" and (.pmu.absence | test("emulator"))'
    assert_records out.json 'results | length == 13 and all(.emulated and (.status | IN("ok", "noisy")))'
    assert_records out.json '[results[].counts[] | select(has("value")).source] | unique == ["estimate"]'
    assert_contains "$(run_in_qemu_user max report out.json)" 'comes from the emulator'
}

@test "under qemu-user a fault, a hang or corrupted thread state affects only that kernel" {
    run -1 run_in_qemu_user max run -o out.json --samples 3 --timeout 2 -a 'nop; udf 0' -a 'ldr x0, [x2, 8]' -a 'brk 1' \
        -a 'mov sp, x2; str x0, [sp]' -a 'mov x2, 0x3c00000; msr fpcr, x2; msr tpidr_el0, x2; udf 0' \
        -a 'mov x8, 94; svc 0' -a '1: b 1b' -a 'add z0.d, z0.d, z1.d; bc_pause; nop; bc_resume'
    assert_records out.json 'results | map(.status)[:7] == [range(6) | "fault"] + ["timeout"] and (.[7].status | IN("ok", "noisy"))'
    assert_records out.json 'results | .[0].fault == {name: "undefined instruction", stage: "body", offset: 4}
        and .[1].fault.address == "0x8" and .[2].fault.name == "breakpoint (brk)" and .[4].fault.offset == 12'
}

@test "under qemu-user the core-to-core latency and bandwidth kernels run" {
    (($(nproc) > 1)) || skip 'one core'
    run_in_qemu_user max run cores -p size=64K --cpus all --samples 3 --timeout 100 -o out.json
    assert_records out.json 'results | all(.status | IN("ok", "noisy")) and (map(.kernel) | unique | length == 2)'
}

@test "the native build's image boots, and x86-only commands are rejected" {
    run -2 run_in_qemu_user max nanobench -asm nop
    assert_contains "$output" 'only code for aarch64'
    run_in_qemu_user max run --on qemu latency/store-load -o out.json
    assert_records out.json 'results[0].counts.instructions.value == 2'
}

@test "on Arm Linux counts come from perf, or the reason names the sysctl" {
    for cpu in cortex-a72:32 max,pauth-impdef=on:64; do
        run_host_jobs "${cpu%:*}"
        assert_records forbidden '(machine.pmu.absence | test("perf_user_access=1")) and (results[0].counts.instructions | has("value") | not)'
        assert_records allowed "machine | .emulated and .pmu.programmable == 6 and .pmu.width == ${cpu#*:}
            and .board.compatible == [\"linux,dummy-virt\"]"
        assert_records allowed 'results | map(.counts.instructions | [.value, .source]) == [[2, "emulated"], [1 + 64 * 11 + 3, "emulated"]]'
        assert_records allowed 'results[0].counts | .["r8:u"].value == 2 and ([.branches, .["r8:k"]] | all(has("reason")))'
        assert_records faults 'results | map(.fault.name // .status) == ["translation fault on a write", "undefined instruction", "timeout", "ok"]'
        assert_records profile '.[2] | .event == "cycles" and .source == "emulated" and .samples > 100
            and (.instructions | length > 1 and all(.text != ""))'
        # shellcheck disable=SC2016 # $all is jq's
        assert_records trace '(.[1].counts.instructions.value * 20) as $all | .[2].counts.instructions
            | length > 10 and (.[-1] - $all | fabs) < $all / 100'
    done
}
