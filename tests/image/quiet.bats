#!/usr/bin/env bats
# Controls, parking, evidence and timeouts, in the booted image.

load ../support/common
load ../support/boot
load ../support/quiet

# print_msr_check MSR REGISTER MASK VALUE: prints a kernel that faults unless the masked bits equal
# VALUE.
print_msr_check() {
    echo "mov ecx, $1; rdmsr; and $2, $3; cmp $2, $4; je 1f; ud2; 1:"
}

HANGS=(--timeout 0.3 -a 'jmp .' -a 'cli; hlt' -a 'sti; hlt' -a "$REFERENCE")

assert_timeouts() {
    assert_records serial.jsl 'results[:3] | all(.status == "timeout")'
    assert_result 0 '.fault.offset == 0'
    assert_result 3 "$EXACT and .quiet.nmi == 0"
}

@test "by default turbo is off, the clock pinned, and the other threads parked" {
    run_sim_job 'cpu=icelake cpuid-limit' -a "$REFERENCE" -a "$(print_msr_check 0x1a0 edx 0x40 0x40)" \
        -a 'vpaddd ymm0, ymm1, ymm2' -- -smp sockets=2,cores=2,threads=2
    assert_state '{turbo: "off", clock: "pinned", clock_control: "speedstep", prefetchers: "on",
        other_cores: "parked", parked_threads: 7, firmware_tick: "stopped", apic: "xapic"}'
    assert_records serial.jsl 'machine | .target == "uefi" and .cpu.clock_hz == 1e9
        and .topology == {sockets: 2, cores: 4, threads: 8}'
    assert_result 0 "$EXACT"
    assert_all_results '.status == "ok" and (.quiet | [.dropped, .smi, .nmi, .interrupt, .throttle, .clock_ratio]
        | all(. == 0))'
}

@test "prefetchers and turbo follow the options, and a kernel cannot change them for the next" {
    run_sim_job 'cpu=skylake hwp' --turbo on --prefetch off,l1-ip=on \
        -a 'mov ecx, 0x1a4; xor eax, eax; xor edx, edx; wrmsr' -a "$(print_msr_check 0x1a4 eax 15 7)"
    assert_state '{turbo: "on", clock: "free", clock_control: "hwp",
        prefetchers: "l1-stream=off,l1-ip=on,l2-stream=off,l2-adjacent=off"}'
    assert_all_results '.status == "ok"'
}

@test "AMD: CPPC pins the clock, and a spare counter sees SMIs" {
    run_sim_job 'cpu=zen4 hwp smi=200 aperf=128' --prefetch off --samples 100 -a "$REFERENCE"
    assert_state '{turbo: "off", clock: "pinned", clock_control: "cppc", prefetchers: "off"}'
    assert_all_results "$EXACT"' and .quiet.smi > 0 and .quiet.throttle == "unknown"'
}

@test "an unknown or unsupported prefetcher is an error" {
    run -2 barecount image -a nop --prefetch l3=off -o job.efi
    assert_contains "$output" "no prefetcher is called 'l3'"
    run_sim_job cpu=skylake -a nop --prefetch l2-amp=off
    assert_message 'this CPU has no control for l2-amp'
    assert_records serial.jsl 'length == 0'
}

@test "a guest reports the machine's state as unknown" {
    run_sim_job cpu=kvm-intel -a "$REFERENCE" memory/read -p size=16K --memory uc
    assert_state '{turbo: "unknown", clock: "unknown", prefetchers: "unknown"}'
    assert_result 0 "$EXACT"' and (.quiet | [.smi, .nmi, .interrupt, .throttle, .clock_ratio]
        | all(. == "unknown"))'
    assert_result 1 '.status == "error" and (.message | contains("the host decides the memory type"))'
}

@test "disturbed samples are dropped and counted, in ring 3 too" {
    run_sim_job 'cpu=icelake smi=200 nmi=230 throttle=900 ratio=500 stuck-ratio=8' --ring 3 \
        --samples 300 -a "$REFERENCE"
    assert_state '{turbo: "off", clock: "free", clock_request: 10}'
    assert_all_results "$EXACT"' and (.quiet | [.dropped, .smi, .nmi, .throttle, .clock_ratio] | all(. > 0))'
}

@test "a machine check stops the plan and names its bank, and an int 18 does not" {
    local log_error='mov ecx, 0x405; mov edx, 0xb2000000; mov eax, 0x150; wrmsr
        mov ecx, 0x17a; xor edx, edx; mov eax, 5; wrmsr'
    run_sim_job cpu=icelake -a 'int 18' -a "$log_error; int 18" -a nop
    assert_records serial.jsl 'results | map(.status) == ["fault"]'
    assert_message 'a machine check at'
    assert_message 'bank 1 has status 0xb200000000000150'
}

@test "x2APIC: a pending interrupt is seen, and one that is taken ends only that kernel" {
    # The firmware's timer vector, which it can take afterwards.
    local interrupt='mov ecx, 0x830; mov eax, 0x44020; xor edx, edx; wrmsr'
    run_sim_job 'cpu=icelake x2apic' "${HANGS[@]}" --unroll 1 --loop 0 -a "$interrupt; sti; nop; cli" \
        -a "$interrupt; mov cr8, rdx; sti; nop; nop" -a "$REFERENCE" -- -smp 2
    assert_state '{apic: "x2apic", other_cores: "parked", timeout_source: "hpet pin"}'
    assert_timeouts
    assert_result 4 '.status != "ok" and .quiet.interrupt > 0'
    assert_result 5 '.fault.name == "external interrupt"'
    assert_result 6 "$EXACT"
}

@test "Zen 2: lfence is made serialising, and an HPET message stops an endless kernel" {
    run_sim_job cpu=zen2 "${HANGS[@]}" -- -global hpet.msi=on
    assert_state '{timeout_source: "hpet message", timeout_stops_hlt: true, lfence: "made serialising",
        other_cores: "none", clock_rate_from: "acpi timer"}'
    assert_timeouts
}

@test "a timeout of an hour fires after an hour, and not before" {
    run_sim_job cpu=icelake --timeout 3600 -a 'hlt; ud2' -a "$REFERENCE"
    assert_result 0 '.status == "timeout" and .fault.offset == 1'
    assert_result 1 "$EXACT"
}

@test "with no HPET, another core stops an endless kernel, with no PMU too" {
    barecount image --format json --then exit --timeout 0.5 -a 'jmp .' -a 'cli; hlt' -o job.efi
    use_stock_firmware
    start_machine -kernel job.efi -machine hpet=off -smp 2
    # The firmware has its cores back, and goes on to its next boot option.
    wait_for_text 'BdsDxe: starting'
    stop_machine
    assert_state '{timeout_source: "another core", timeout_stops_hlt: true, other_cores: "parked"}'
    assert_records serial.jsl 'results | map(.status) == ["timeout", "timeout"]'
}

@test "with no HPET and one core, a counter stops an endless kernel" {
    run_sim_job cpu=icelake --timeout 0.01 -a 'jmp .' -a "$REFERENCE" -- -machine hpet=off
    assert_state '{timeout_source: "counter", timeout_stops_hlt: false}'
    assert_result 0 '.status == "timeout"'
}

@test "with no timeout source the record has none, and kernels are still measured" {
    run_sim_job cpu=kvm-no-pmu -a nop -- -machine hpet=off
    assert_state '{timeout_source: "none", timeout_stops_hlt: false}'
    assert_all_results '.counts.ticks.value > 0'
}

@test "a counter that firmware reprograms is disabled, and one that a kernel writes is not" {
    local clear='xor eax, eax; xor edx, edx; .irp n, 0x186, 0x187, 0x188, 0x189; mov ecx, \n; wrmsr; .endr'
    run_sim_job cpu=skylake -e branches,branch-misses,r01a2,r01a3 -a "$clear" \
        -a 'mov ecx, 0x38f; xor eax, eax; xor edx, edx; wrmsr' -a "$REFERENCE"
    assert_records serial.jsl 'results[:2] | all(.status == "error")'
    assert_result 2 "$EXACT and .passes == 1"
    run_sim_job 'cpu=skylake steal=1@20000' -e branches,branch-misses,r01a2,r01a3 --samples 1000 \
        -a "$REFERENCE"
    assert_all_results "$EXACT and .passes == 2"
}

@test "timeouts, faults and huge pages work with five-level paging" {
    barecount image --format json --timeout 2 -a 'jmp .' -a 'mov [0], al' memory/read --pages 2M \
        -p size=16K -o disk.img
    start_machine -drive format=raw,file=disk.img -kernel "$ROOT/build/five-levels.efi" -smp 2 \
        -icount shift=7,sleep=off
    wait_for_text '{"type":"end"'
    stop_machine
    assert_state '{paging_levels: 5, other_cores: "parked"}'
    assert_result 0 '.status == "timeout"'
    assert_result 1 '.fault.address == "0x0"'
    assert_result 2 '.buffers.bytes.page_size == 2097152'
}
