#!/usr/bin/env bats
# --speculation and --msr: on this machine through prctl, and under the PMU model.
# shellcheck disable=SC2016 # the $ names are jq's
load ../support/common
load ../support/cpus

# Writes prctl.s, whose output is what Linux reports of store bypass: 3 for ssbd=off, 5 for on.
write_prctl_kernel() {
    printf '%s\n' 'bc_output bypass' bc_once \
        'mov eax, 157; mov edi, 52; xor esi, esi; xor edx, edx; xor r10d, r10d; xor r8d, r8d' \
        'syscall; mov [bypass], rax' bc_body nop >prctl.s
}

# Writes msrs.s, whose outputs are SPEC_CTRL and the prefetcher control MSR.
write_msr_kernel() {
    printf '%s\n' 'bc_output control' 'bc_output prefetch' bc_init \
        'mov ecx, 0x48; rdmsr; mov [control], rax; mov ecx, 0x1a4; rdmsr; mov [prefetch], rax' \
        bc_body nop >msrs.s
}

@test "host: SSBD holds on every CPU, lasts for one request, and compare warns of it" {
    grep -q 'Store_Bypass:.thread vulnerable' /proc/self/status || skip 'Linux has fixed SSBD'
    select_two_cpus
    write_prctl_kernel
    printf '{"args":[%s]}\n' '"prctl.s","--speculation","ssbd=on"' '"prctl.s"' \
        '"-a","ud2","--speculation","SSBD=on"' '"prctl.s","--speculation","ssbd=on,psfd=on"' '"prctl.s"' |
        barecount serve --samples 3 --quiet-wait 0 >session.json
    assert_records session.json '(results | map(.outputs.bypass.value)) == [5, 3, null, 3]
        and map(select(.type == "machine").state.ssbd) == ["on", "off", "on", "off"]'
    for state in on off; do
        barecount run prctl.s --samples 3 --quiet-wait 0 --speculation ssbd=$state -o $state.json \
            --cpus "$CPU_A,$CPU_B" --together
    done
    assert_records on.json 'results | map(select(.total | not).outputs.bypass.value) | unique == [5]'
    run barecount compare off.json on.json
    assert_contains "$output" 'ssbd differs: off, then on'
}

@test "a setting that the target cannot make is refused with the reason" {
    assert_usage_error 'Linux has no control' run -a nop --speculation psfd=on
    assert_usage_error 'needs the bare machine' run -a nop --msr 0x1a4=0xf
    assert_usage_error 'times with the TSC' image -a nop --msr 0x10=0 -o x.efi
    assert_usage_error 'such as ssbd=on' run -a nop --speculation off
    grep -q 'STIBP: \(conditional\|forced\|always-on\)' /sys/devices/system/cpu/vulnerabilities/spectre_v2 ||
        assert_usage_error 'STIBP: conditional' run -a nop --speculation stibp=on
}

@test "a guest's settings hold on every CPU, and end with their request" {
    write_msr_kernel
    local settings='"--speculation","ssbd=on,psfd=on","--msr","0x1a4=5","--msr","0x48=2/2"'
    local overwrite='"-a","mov ecx, 0x48; xor eax, eax; xor edx, edx; wrmsr; ud2"'
    printf '{"args":[%s]}\n' "$overwrite,\"msrs.s\",$settings" '"msrs.s"' \
        '"msrs.s","--speculation","stibp=on","--msr","0x1a4=1,0x1234=1"' \
        '"msrs.s","--msr","0x1a0=0/0x4000000000"' '"msrs.s","--msr","0x1a4=0x10"' '"msrs.s"' |
        barecount serve --samples 3 --cpus 0,1 --on qemu:sapphirerapids,cores=2 >out.json
    assert_records out.json 'results | map(.outputs | [.control.value, .prefetch.value])
        == [[null, null], [null, null], [134, 5], [134, 5], [0, 0], [0, 0], [0, 0], [0, 0]]'
    assert_records out.json 'map(select(.type == "machine") | [.cpus[].state | [.ssbd, .psfd, .stibp, .msrs]] | unique[])
        == [["on", "on", "on", "0x1a4=0x5,0x48=0x86"], ["off", "off", "off", null], ["off", "off", "off", null]]'
    assert_records out.json 'map(select(.type == "end").error) | (.[2] | test("reading MSR 0x1234 faults"))
        and (.[3] | test("--turbo keep")) and (.[4] | test("writing 0x10 to MSR 0x1a4 faults"))'
    awk '/"type":"machine"/ { count++ } count == 1 { print >"set.json" } count == 3 { print >"default.json" }' out.json
    run barecount compare default.json set.json
    assert_contains "$output" 'msrs differs: not recorded, then 0x1a4=0x5,0x48=0x86'
}
