#!/usr/bin/env bats
# `--on qemu` and `--on kvm`. A script replaces QEMU for cases that the real one cannot produce.
# shellcheck disable=SC2016 # the fake QEMU expands its own variables
load ../support/common

unset BARECOUNT_ROOT # these tests boot the system's default firmware

setup_file() {
    export RECORDS=$BATS_FILE_TMPDIR/records.json
    barecount run -a nop -a 'nop; nop' -a 'nop; nop; nop' --on qemu --format json \
        >"$RECORDS" 2>"$BATS_FILE_TMPDIR/messages"
}

# install_fake_qemu SCRIPT: later runs start SCRIPT instead of QEMU. In it, `print_records N,M`
# prints those lines of RECORDS.
install_fake_qemu() {
    cat >qemu <<EOF
#!/usr/bin/env bash
echo \$\$ >>pids
printf '%s\n' "\$@" >arguments
print_records() { sed -n "\$1p" "\$RECORDS"; }
$1
EOF
    chmod +x qemu
    export BARECOUNT_QEMU=$PWD/qemu
}

run_three_kernels() {
    barecount run -a nop -a 'nop; nop' -a 'nop; nop; nop' --format json "$@"
}

# A killed process stays as a zombie where nothing reaps orphans.
has_ended() {
    ! grep -qs '^State:.[^Z]' "/proc/$(tail -n1 pids)/status"
}

# Creates a BARECOUNT_ROOT in which KVM would give a guest the PMU.
create_kvm_root() {
    mkdir -p root/dev root/sys/bus/event_source/devices/cpu root/sys/module/kvm/parameters
    touch root/dev/kvm
    echo Y >root/sys/module/kvm/parameters/enable_pmu
    ln -s /usr root/usr
    export BARECOUNT_ROOT=$PWD/root
}

@test "qemu gives intact records that name the target, and no firmware output" {
    assert_records "$RECORDS" 'machine.target | test("^qemu:.")'
    assert_records "$RECORDS" 'results | map(.counts.instructions.value) == [1, 2, 3]'
    barecount report "$RECORDS" --format json | cmp - "$RECORDS"
    run -1 grep -E 'restored|BdsDxe' "$BATS_FILE_TMPDIR/messages"
}

@test "qemu:plain boots with no PMU" {
    barecount run -a nop --on qemu:PLAIN --format json >out.json
    assert_records out.json 'machine.target == "qemu:plain"'
    assert_records out.json 'results[0].counts.instructions | has("reason") and (has("value") | not)'
}

@test "a kernel that resets the machine is reported, and the plan continues" {
    run -1 --separate-stderr barecount run -a nop -a 'mov dx, 0xcf9; mov al, 6; out dx, al; jmp .' \
        -a 'nop; nop' --on qemu --format json
    echo "$output" >out.json
    assert_records out.json 'map(.status // .type) == ["machine", "ok", "fault", "ok", "end"]'
    assert_records out.json 'results | (.[1].message | test("reset")) and .[2].counts.instructions.value == 2'
    assert_records out.json '.[-1] | .results == 3 and .failed == 1'
}

@test "the guest's memory fits the plan's buffers" {
    install_fake_qemu 'print_records 1,5'
    barecount run memory/latency -p size=4K,900M --on qemu >out
    memory=$(grep -A1 -x -- -m arguments | tail -n1)
    ((${memory%M} > 1200))
}

@test "a misspelt CPU gets a suggestion" {
    run -2 barecount run -a nop --on qemu:haswel
    assert_contains "$output" 'did you mean haswell?'
    run -2 barecount run -a nop --on qemu:z80z80z80
    assert_contains "$output" 'and plain'
    run -2 barecount run -a nop --on qemu:plain,trace
}

@test "the guest has no network, and gets the model's options" {
    install_fake_qemu 'echo "sim: restored"; print_records 1,5'
    run -0 run_three_kernels --on qemu:haswell,trace
    assert_contains "$output" 'sim: restored'
    assert_contains "$(<arguments)" $'-append\ncpu=haswell trace\n'
    assert_contains "$(<arguments)" $'-nodefaults\n-no-user-config\n-nic\nnone\n'
}

@test "a violation or error that the model reports fails the run" {
    for finding in violation 'not restored' error; do
        install_fake_qemu "print_records 1,5; printf 'sim: $finding: x\r\nbarecount: hello\r\nunrelated\r\n'"
        run -1 --separate-stderr run_three_kernels --on qemu
        assert_contains "${stderr:?}" "sim: $finding: x"$'\nbarecount: hello\n'
        [[ $stderr != *unrelated* ]]
    done
}

@test "a guest that hangs is restarted" {
    install_fake_qemu 'if (($(wc -l <pids) == 1)); then print_records 1,2; exec sleep 600; fi; print_records "1p;4,5"'
    run -1 --separate-stderr run_three_kernels --on qemu --timeout 0.01
    assert_records <(echo "$output") 'map(.status // .type) == ["machine", "ok", "timeout", "ok", "end"]'
    run ! kill -0 "$(head -n1 pids)"
}

@test "a missing or failing QEMU or firmware is named" {
    BARECOUNT_QEMU=$PWD/none run -1 run_three_kernels --on qemu
    assert_contains "$output" 'none is not installed'
    BARECOUNT_ROOT=$PWD run -1 run_three_kernels --on qemu
    assert_contains "$output" 'install the package ovmf'
    BARECOUNT_OVMF_CODE=code BARECOUNT_OVMF_VARS=vars run -1 run_three_kernels --on qemu
    assert_contains "$output" 'firmware: vars: No such file'
    install_fake_qemu 'echo "fake failure" >&2; exit 1'
    run -1 run_three_kernels --on qemu
    assert_contains "$output" 'fake failure'
    (($(wc -l <pids) == 1))
}

@test "firmware descriptors are ordered by name, and one in /etc overrides the same name in /usr" {
    mkdir -p root/{etc,usr/share}/qemu/firmware
    for name in 10 20 30; do
        echo "firmware $name" >$name.fd
        jq --arg file "$PWD/$name.fd" '.mapping.executable.filename = $file' \
            /usr/share/qemu/firmware/60-edk2-x86_64.json >root/usr/share/qemu/firmware/$name.json
    done
    cp /usr/share/qemu/firmware/*x86_64-secure.json root/usr/share/qemu/firmware/00.json
    touch root/etc/qemu/firmware/10.json
    install_fake_qemu 'cp "$(grep -A1 -x -- -bios arguments | tail -n1)" chosen; print_records 1,5'
    BARECOUNT_ROOT=$PWD/root run_three_kernels --on qemu >out
    [[ $(tail -c12 chosen) == 'firmware 20' ]]
}

@test "records are streamed, and a signal leaves no process or file" {
    install_fake_qemu 'print_records 1,2; exec sleep 600'
    mkdir tmp
    for signal in INT TERM KILL; do
        rm -f out
        TMPDIR=$PWD/tmp env --default-signal=INT barecount run -a nop -a pause --on qemu --format json >out 3>&- &
        wait_until grep -qs '"result"' out
        kill -$signal $!
        wait_until has_ended
    done
    [[ -z $(ls -A tmp) ]]
}

@test "a closed pipe ends the guest" {
    install_fake_qemu 'print_records 1; until [[ -e closed ]]; do sleep 0.1; done; print_records 2; exec sleep 600'
    { run_three_kernels --on qemu --timeout 3600 || true; } | { head -n1 >out && exec <&- && touch closed; }
    wait_until has_ended
}

@test "kvm reports why it has no guest PMU" {
    create_kvm_root
    echo N >root/sys/module/kvm/parameters/enable_pmu
    run -1 run_three_kernels --on kvm
    assert_contains "$output" 'enable_pmu=N'
    rmdir root/sys/bus/event_source/devices/cpu
    run -1 run_three_kernels --on kvm
    assert_contains "$output" 'Linux sees none'
    mkdir root/sys/bus/event_source/devices/cpu_{core,atom}
    run -1 run_three_kernels --on kvm
    assert_contains "$output" 'hybrid'
    rm root/dev/kvm
    run -1 run_three_kernels --on kvm
    assert_contains "$output" 'there is no /dev/kvm'
    mkdir root/dev/kvm
    run -1 run_three_kernels --on kvm
    assert_contains "$output" 'no access to /dev/kvm'
    run -2 run_three_kernels --on kvm --cpus 100000
    assert_contains "$output" 'no core 100000'
}

@test "kvm detects a guest that cannot boot, or has no counters" {
    create_kvm_root
    install_fake_qemu 'echo "KVM internal error. Suberror: 1" >&2; exec sleep 600'
    run -1 run_three_kernels --on kvm
    assert_contains "$output" 'stopped with "KVM internal error. Suberror: 1"'
    has_ended
    install_fake_qemu 'set -- "${@/#kvm/tcg}"; exec qemu-system-x86_64 "${@/#host,*/max}"'
    run -1 run_three_kernels --on kvm
    assert_contains "$output" 'no working counters'
}
