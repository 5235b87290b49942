#!/usr/bin/env bats
# The hypervisor in sim.efi, driven by tests/probe. The unit tests cover the model's registers.

load ../support/common
load ../support/sim_rate

MACROS='.intel_syntax noprefix
.macro put msr, value; mov ecx, \msr; mov eax, (\value) & 0xffffffff; mov edx, (\value) >> 32; wrmsr; .endm
.macro get msr; mov ecx, \msr; rdmsr; .endm
.macro apic offset, value; mov eax, 0xfee00000; mov dword ptr [rax + \offset], \value; .endm
.macro cr4 op, bit; mov rax, cr4; \op rax, \bit; mov cr4, rax; .endm
.macro window read, index, nops; mov ecx, \index; \read; mov ebx, eax; .fill \nops, 1, 0x90
    \read; sub eax, ebx; .endm
.macro int80; int 0x80; .endm'

append_argument() {
    printf ' %s' "$1" >>steps
}

# add_step NAME RING CODE: adds a code fragment to the next boot.
add_step() {
    printf '%s\n' "$MACROS" "$3" | as -o step.o
    objcopy -O binary -j .text step.o step.bin
    append_argument "$1:$2:$(od -An -v -tx1 step.bin | tr -d ' \n')"
}

# run_qemu OPTION...: runs sim.efi, with its serial output in the file `log`.
run_qemu() {
    timeout 120 qemu-system-x86_64 -machine q35 -accel tcg -cpu max -icount shift=7,sleep=off \
        -nodefaults -display none -no-reboot -m 128 -bios /usr/share/ovmf/OVMF.fd \
        -serial file:log -kernel "$ROOT/build/sim.efi" "$@"
    cat log
}

# run_steps OPTIONS [QEMU OPTION...]: runs the steps so far.
run_steps() {
    run_qemu -initrd "$ROOT/build/probe.efi" -append "$1 --$(<steps)" "${@:2}"
}

# get_field NAME FIELD: prints one field of the step's line in `log`.
get_field() {
    local -A column=([vector]=2 [offset]=3 [rax]=4 [rbx]=5 [rcx]=6 [rdx]=7)
    awk -v name="$1" -v column="${column[$2]}" '$1 == name { print $column }' log
}

# assert_step NAME FIELD=VALUE...: the step ended with these values. Without `vector`, it must have
# run to its end.
assert_step() {
    local name=$1 pair
    shift
    [[ $* == *vector=* ]] || set -- vector=3 "$@"
    for pair; do
        [[ $(get_field "$name" "${pair%=*}") == "$((${pair#*=}))" ]] || {
            echo "$name: expected $pair"
            return 1
        }
    done
}

assert_log_line() {
    grep -qxF "$1" log
}

@test "windows and the TSC are exact, with the hypervisor's own work hidden" {
    add_step start 0 'put 0x38d, 0x3333; put 0x186, 0x144314a3; put 0x38f, 0xf00000001'
    add_step instructions 0 'window rdpmc, 0x40000000, 100'
    add_step cycles 0 'window rdpmc, 0x40000001, 100'
    add_step by-msr 0 'window rdmsr, 0x30b, 100'
    add_step event 0 'window rdpmc, 0, 100'
    add_step offcore 0 'put 0x1a7, 0x3fbc000001; put 0x186, 0x4301bb; window rdpmc, 0, 100'
    add_step tsc 0 'rdtsc; mov esi, eax; mov ecx, 1 << 30; rdpmc; cpuid; rdtsc; sub eax, esi'
    add_step tsc-msr 0 'rdtsc; mov esi, eax; get 0x10; sub eax, esi'
    add_step many 0 'mov edi, 5000; 1: window rdpmc, 1 << 30, 8; cmp eax, 10; jne 2f; dec edi; jnz 1b; 2:'
    add_step prefixed 0 'mov ecx, 1 << 30; .byte 0x66, 0x48; rdpmc; mov ebx, 7'
    add_step vectors 0 'mov esi, 77; movd xmm0, esi; cpuid; put 0x187, 0; movd ebx, xmm0'
    add_step signature 0 'mov eax, 0x4bc00000; cpuid'
    add_step stop 0 'put 0x1a7, 0; put 0x38d, 0; put 0x186, 0; put 0x38f, 0xff'
    run_steps trace
    assert_step instructions rax=102
    assert_step cycles rax=102*3
    assert_step by-msr rax=102*128
    assert_step event "rax=102*$(sim_rate 0x140014a3)"
    assert_step offcore "rax=102*$(sim_rate 0x1bb 0x3fbc000001)"
    assert_step tsc rax=5*128
    assert_step tsc-msr rax=3*128
    assert_step many rax=10
    assert_step prefixed rbx=7 offset=15
    assert_step vectors rbx=77
    assert_step signature rbx=0x65726162 rcx=0x6e756f63 rdx=0x6d697374
    assert_log_line 'sim: wrmsr 0x186 0x144314a3'
    assert_log_line 'sim: restored'
    run ! grep violation log
}

@test "ring filters are exact across int and iretq, and rdpmc in ring 3 needs CR4.PCE" {
    add_step start 0 'put 0x186, 0x4100c0; put 0x187, 0x4200c0; put 0x188, 0x4300c0'
    add_step forbidden 3 'rdpmc'
    add_step allow 0 'cr4 bts, 8'
    add_step user-in-3 3 'window rdpmc, 0, 50'
    add_step kernel-in-3 3 'window rdpmc, 1, 50'
    add_step user-in-0 0 'window rdpmc, 0, 50'
    add_step user-by-int 3 'window int80, 0xc1, 50'
    add_step kernel-by-int 3 'window int80, 0xc2, 50'
    add_step both-by-int 3 'window int80, 0xc3, 50'
    run_steps cpu=haswell
    assert_step forbidden vector=13 offset=0
    assert_step user-in-3 rax=52
    assert_step kernel-in-3 rax=0
    assert_step user-in-0 rax=0
    assert_step user-by-int rax=52
    assert_step kernel-by-int rax=2
    assert_step both-by-int rax=54
    assert_log_line 'sim: not restored: MSR 0x186 was 0x0, is 0x4100c0'
    assert_log_line 'sim: not restored: CR4 was 0x668, is 0x768'
    run ! assert_log_line 'sim: restored'
}

@test "faults reach the guest, and SVM is undefined in both rings" {
    local op ring svm=(vmrun vmmcall vmload vmsave stgi clgi skinit invlpga)
    for op in "${svm[@]}"; do
        for ring in 0 3; do add_step "$op$ring" "$ring" "$op"; done
    done
    add_step absent-msr 0 'nop; get 0x12345'
    add_step removed-msr 0 'get 0x34'
    add_step reserved-bit 0 'put 0x38f, 1 << 8'
    add_step absent-counter 0 'mov ecx, 8; rdpmc'
    add_step host-save 0 'put 0xc0010117, 0'
    add_step efer 0 'get 0xc0000080'
    add_step enable-svm 0 'get 0xc0000080; bts eax, 12; wrmsr'
    add_step bad-cr4 0 'cr4 bts, 31'
    add_step bad-cr0 0 'mov rax, cr0; bts rax, 29; mov cr0, rax; cpuid'
    add_step page 3 'mov al, [0x1234]'
    add_step cr2 0 'mov rax, cr2'
    add_step divide 3 'div ecx'
    add_step trap-flag 0 'pushf; or dword ptr [rsp], 0x100; popf; cpuid; nop'
    add_step bad-iret 0 'push 0; push 0; push 0; push 0; push 0; iretq'
    run_steps no-msr=0x34
    for op in "${svm[@]}"; do
        assert_step "${op}0" vector=6 offset=0
        assert_step "${op}3" vector=6 offset=0
    done
    assert_step absent-msr vector=13 offset=6
    for op in removed-msr reserved-bit absent-counter host-save enable-svm bad-cr4 bad-cr0 bad-iret; do
        assert_step "$op" vector=13
    done
    (($(get_field efer rax) >> 12 == 0))
    assert_step page vector=14
    assert_step cr2 rax=0x1234
    assert_step divide vector=0
    assert_step trap-flag vector=1 offset=11
    assert_log_line 'sim: restored'
}

@test "an overflow interrupts a loop as the LVT specifies, and counts stay exact after random code" {
    local arm='put 0x186, 0x5300c0; put 0xc1, 0xffffffff-999999'
    add_step spin 0 "apic 0x340, 0x400; $arm; jmp \$"
    add_step skid 0 'get 0xc1; mov ebx, 0xfee00340; mov ebx, [rbx]'
    add_step masked 0 "$arm; mov ecx, 600000; 1: dec ecx; jnz 1b; get 0x38e"
    add_step vector 0 "apic 0x340, 0x30; $arm; sti; jmp \$"
    add_step arm 0 'apic 0xb0, 0; apic 0x340, 0x400; put 0xc1, 0xffffffff-19999'
    append_argument random:3000
    add_step stop 0 'put 0x186, 0x4300c0; apic 0x340, 0x10000'
    add_step exact 0 'window rdpmc, 0, 100'
    run_steps ''
    assert_step spin vector=2
    (($(get_field skid rax) < 100000))
    assert_step skid rbx=0x10400
    assert_step masked rax=1
    assert_step vector vector=0x30
    local expected_vectors=$((1 << 0 | 1 << 2 | 1 << 6 | 1 << 13 | 1 << 14))
    ((($(get_field random vector) & expected_vectors) == expected_vectors))
    assert_step exact rax=102
}

@test "a halted core counts nothing, and interrupts are counted" {
    add_step start 0 'put 0xc0010200, 0x43002c; put 0xc0010202, 0x430076; put 0xc0010204, 0x5300c0'
    add_step halt 0 'apic 0x320, 0x20030; mov ecx, 1; rdpmc; mov ebx, eax; rdtsc; mov [rsp - 8], eax
        mov [rsp - 16], ebx; xor ecx, ecx; rdpmc; mov [rsp - 24], eax; sti; hlt; ud2'
    add_step after 0 'apic 0xb0, 0; mov ecx, 1; rdpmc; sub eax, [rsp - 16]; mov ebx, eax
        xor ecx, ecx; rdpmc; sub eax, [rsp - 24]; mov ecx, eax; rdtsc; sub eax, [rsp - 8]'
    run_steps cpu=zen4
    assert_step halt vector=0x30
    (($(get_field after rcx) >= 1))
    (($(get_field after rax) > $(get_field after rbx) * 128 / 3 + 100 * 128))
    assert_log_line "sim: violation: read a counter while the firmware's tick is live"
}

@test "injected NMIs and SMIs arrive, and each violation is named" {
    add_step smi 0 'get 0x34; mov esi, eax; rdtsc; mov edi, eax; xor ecx, ecx; rdpmc
        rdtsc; sub eax, edi; mov ebx, eax; get 0x34; sub eax, esi'
    add_step nmi 0 'mov ebx, 100; 1: rdpmc; dec ebx; jnz 1b'
    add_step clobber 0 'put 0xc3, 0; put 0x770, 1; xor ecx, ecx; sti; rdpmc'
    append_argument shutdown
    run_steps 'cpu=skylake smi=1 nmi=20 firmware=2'
    assert_step smi rax=1
    (($(get_field smi rbx) > 2000 * 128))
    assert_step nmi vector=2
    assert_log_line 'sim: violation: wrote counter 2, which firmware is using'
    assert_log_line 'sim: violation: set the write-once enable bit of MSR 0x770'
    assert_log_line 'sim: violation: read a counter with the interrupt flag set'
    assert_log_line "sim: not restored: the count in firmware's counter 2"
}

@test "a disk boots, and the firmware works in x2APIC mode but rejects what real firmware does" {
    mformat -C -f 1440 -i disk.img ::
    mmd -i disk.img ::EFI ::EFI/BOOT
    mcopy -i disk.img "$ROOT/build/probe.efi" ::EFI/BOOT/BOOTX64.EFI
    add_step base 0 'get 0x1b'
    add_step leave 0 'put 0x1b, 0xfee00900'
    add_step version 0 'get 0x803; mov ebx, 0xfee00030; mov ebx, [rbx]'
    add_step nmi 0 'put 0x830, 0x4400; jmp $'
    run_qemu -append "x2apic --$(<steps) services" -smp 2 -device qemu-xhci \
        -drive if=none,id=usb,format=raw,file=disk.img -device usb-storage,drive=usb
    assert_step base rax=0xfee00d00
    assert_step leave vector=13
    assert_step version rax=0x50014 rbx=0
    assert_step nmi vector=2
    assert_log_line 'refused 1 1 1 1'
    assert_log_line 'blocking 1'
    assert_log_line 'disk 1'
    assert_log_line 'timer 0'
    assert_log_line 'milliseconds 100'
    assert_log_line 'sim: restored'
}

@test "a triple fault resets the machine" {
    add_step triple 0 'push 0; push 0; lidt [rsp]; ud2'
    run_steps ''
    assert_log_line 'sim: reset: triple fault'
}

@test "reset@K resets the machine at that read" {
    add_step two 0 'rdpmc; rdpmc'
    add_step third 0 'rdpmc'
    run_steps reset@3
    assert_step two offset=5
    run ! grep '^third' log
    assert_log_line 'sim: reset: as the options ask'
}

@test "a bad option, a missing image and a missing -icount are each named" {
    run_qemu -append 'cpu=zen2 dead=f0'
    assert_log_line 'sim: error: zen2 has no counter f0'
    run_qemu -append ''
    grep -q '^sim: error: there is no initrd' log
    run_qemu -icount shift=6
    grep -q '^sim: error: .* -icount shift=7,sleep=off$' log
}
