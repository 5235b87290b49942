#!/usr/bin/env bats
# The system/ kernels: their instruction counts, and that the machine's state is restored however
# they end.

load ../support/common
load ../support/boot
load ../support/quiet

# assert_instruction_counts FILE OBJECT: OBJECT maps system/ kernels to their instruction counts.
assert_instruction_counts() {
    assert_records "$1" "results | INDEX(.kernel | ltrimstr(\"system/\"))
        | map_values(.counts.instructions.value) | . + $2 == ."
}

run_on_arm() {
    barecount run --arch aarch64 --format json "$@" >out.jsl
}

@test "on the host, what needs ring 0 is skipped with that reason" {
    barecount run system --samples 3 --format json >out.jsl
    assert_records out.jsl 'results | map(select(.kernel != "system/cpuid"))
        | length == 9 and all(.status == "skipped" and .message == "the kernel needs ring 0")'
    assert_records out.jsl 'results[0] | .kernel == "system/cpuid" and .counts.cycles.value > 0'
}

# With no HPET, each NMI sets a counter again, under whatever IDT the kernel has loaded.
@test "the system kernels tolerate NMIs, and restore the machine's state" {
    local moved_idt='bc_buffer table, 4K; bc_once; sidt [r14]; mov rsi, [r14 + 2]; bc_set rdi, table
        mov [r14 + 2], rdi; mov ecx, 4096; rep movsb; bc_init; lidt [r14]; bc_body; nop'
    run_sim_job 'cpu=icelake nmi=40' system -a "$REFERENCE" -a 'nop; syscall' -a int3 -a "$moved_idt" \
        --samples 12 -- -machine hpet=off
    assert_state '{timeout_source: "counter"}'
    assert_instruction_counts serial.jsl '{cpuid: 3, cr3: 1, exception: 2, invlpg: 1, pci: 2, rdmsr: 1,
        syscall: 5, uncached: 1, wbinvd: 1, wrmsr: 1}'
    assert_records serial.jsl 'results | INDEX(.kernel) | .["system/exception"].quiet.nmi > 0
        and .["system/uncached"].buffers.cell.memory == "uc"
        and .["system/pci"].outputs.identity.value == 700481670' # q35's host bridge, 8086:29c0
    assert_records serial.jsl 'map(select(.type == "figure" and .value > 0 and .source == "emulated")) | length == 10'
    assert_result 10 "$EXACT"
    assert_result 11 '.status == "fault" and (.message | contains("#UD"))'
    assert_result 12 '.status == "fault" and (.message | contains("#BP"))'
    assert_result 13 '.status == "ok" and .quiet.nmi > 0'
}

@test "a timeout in a round trip fails one result, and PCI configuration space is read-only" {
    printf 'bc_device config, PCI\nbc_body\nbc_set rsi, config\nmov [rsi], eax\n' >poke.asm
    run_sim_job cpu=zen4 system/syscall system/exception poke.asm -a syscall -a int3 \
        --loop 1000000000 --timeout 0.05
    assert_records serial.jsl 'results | map(.status) == ["timeout", "timeout", "fault", "fault", "fault"]'
    assert_result 2 '.message | contains("page fault")'
}

@test "a kernel whose device is unavailable is skipped with the reason" {
    cat >cell.c <<'END'
#include <barecount.h>
BC_DEVICE(uint32_t, cell, "uncached");
void bc_body(void) { BC_KEEP(*cell); }
END
    barecount image system/pci system/uncached cell.c --format json --then shutdown -o job.efi
    USE_FLASH=false MACHINE=pc boot_sim job.efi cpu=kvm-intel
    assert_all_results '.status == "skipped"'
    assert_result 0 '.message | contains("MCFG")'
    assert_records serial.jsl 'results[1:] | length == 2 and all(.message | contains("the host decides"))'
    run -2 barecount run -a 'bc_device cell, usb; nop'
    assert_contains "$output" 'uncached or pci'
}

@test "the system kernels run on Arm, and time out there, under firmware at either level" {
    require_aarch64
    for machine in neoverse-n1 max,el2; do
        run_on_arm --on "qemu:$machine" system -a nop --samples 3
        assert_instruction_counts out.jsl '{cpuid: 1, cr3: 2, exception: 6, invlpg: 3, pci: 2, rdmsr: 1,
            syscall: 10, uncached: 1, wbinvd: null, wrmsr: 2, nop: 1}'
        assert_records out.jsl 'results | INDEX(.kernel)["system/pci"].outputs.identity.value == 531254' # 1b36:0008
        run -1 run_on_arm --on "qemu:$machine" system/syscall system/exception -a 'svc 0' \
            --loop 1000000000 --timeout 0.05
        assert_records out.jsl 'results | map(.status) == ["timeout", "timeout", "fault"]'
    done
    # No sample may find interrupts masked by the one before it.
    barecount list kernels system/syscall --arch aarch64 --show-code >watched.s
    printf '%s\n' bc_init 'tbz x3, 7, 1f' 'udf 0' 1: >>watched.s
    run_on_arm --on qemu:neoverse-n1 watched.s --samples 12
}
