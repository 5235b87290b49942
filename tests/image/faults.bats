#!/usr/bin/env bats
# The run survives any fault in a kernel.

load ../support/common
load ../support/boot
load ../support/quiet

# Each line: a kernel | the start of its fault's name | the offset | the address.
ANY_RING_FAULTS='ud2|invalid opcode|0
nop; xor ecx, ecx; div ecx|divide error|3
mov al, [0]|page fault (#PF) on a read|0|0x0
mov [-8], rax|page fault (#PF) on a write|0|0xfffffffffffffff8
mov eax, 0xfee000b0; mov [rax], eax|page fault (#PF) on a write|5|0xfee000b0
mov byte ptr [rip], 0|page fault (#PF) on a write|0
movabs al, [0x8000000000000000]|general protection|0
xor esp, esp; push rax|page fault (#PF) on a write|2|0xfffffffffffffff8
jmp r14|page fault (#PF) on an instruction fetch
nop; int3|breakpoint|1
std; ud2|invalid opcode|1
mov dword ptr [r14], 0x6000; ldmxcsr [r14]; ud2|invalid opcode|11
mov word ptr [r14], 0; fldcw [r14]; fld1; fldz; fdivp; fwait|x87|15
pushfq; or byte ptr [rsp + 1], 1; popfq; nop; nop|debug|8
syscall|invalid opcode|0
mov ecx, 0x1234; rdmsr|general protection|5
mov ecx, 0x1234; int 0x80|general protection|5
xor eax, eax; mov ds, eax; mov fs, eax; wrgsbase r14; ud2|invalid opcode|11'

RING_0_FAULTS='int 0x21|software interrupt|0
int 14|software interrupt|0
sti; nop; ud2|invalid opcode|2
mov rax, cr0; or al, 12; mov cr0, rax; pxor xmm0, xmm0|device not available|8
mov rax, cr4; and eax, ~0x40600; mov cr4, rax; vzeroall|invalid opcode|11
xor ecx, ecx; xor edx, edx; mov eax, 1; xsetbv; vzeroall|invalid opcode|12
mov ecx, 0xc0000080; rdmsr; btr eax, 11; wrmsr; mov al, [r14 + 0x8000]; ud2|
mov ecx, 0x277; mov eax, 0x01010101; mov edx, eax; wrmsr; ud2|invalid opcode|14
mov dr0, r14; mov eax, 0x10001; mov dr7, rax; mov [r14], al; nop|debug|15
sidt [r14]; mov rax, [r14 + 2]; mov [rax], rax|page fault (#PF) on a write|8
sgdt [r14]; mov rax, [r14 + 2]; mov [rax], rax|page fault (#PF) on a write|8
xor eax, eax; mov cr8, rax; swapgs; ud2|invalid opcode|9'

RING_3_FAULTS='cli|general protection|0
hlt|general protection|0
int 0x21|general protection|0
int 2|general protection|0
out 0x80, al|general protection|0
mov cr3, rax|general protection|0
wrmsr|general protection|0
sysenter||0'

# run_fault_cases RING CASES: each case faults as listed, and the reference kernel is exact after
# each.
run_fault_cases() {
    local job=() code
    while IFS='|' read -r code _; do
        job+=(-a "$code" -a "$REFERENCE")
    done <<<"$2"
    run_sim_job cpu=icelake --ring "$1" --samples 5 "${job[@]}" -a 'vpor ymm0, ymm0, ymm0'
    assert_records serial.jsl "results | .[-1].status == \"ok\" and ([.[range(1; length; 2)]] | all($EXACT))"
    assert_faults serial.jsl "$2"
}

# print_random_kernels COUNT [BASE64...]: options for kernels of seeded random bytes. Where arguments are
# given, each starts with one of them instead, so that the bytes after it never run.
print_random_kernels() {
    awk -v count="$1" -v starts="${*:2}" 'function random(n) { return (seed = seed * 16807 % 2147483647) % n }
    BEGIN {
        seed = 1
        digits = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/"
        choices = split(starts, start)
        for (k = 0; k < count; k++) {
            bytes = choices ? start[1 + random(choices)] : ""
            for (left = 4 * (2 + random(10)); left; left--)
                bytes = bytes substr(digits, 1 + random(64), 1)
            printf "--code \047{\"name\":\"k%d\",\"arch\":\"x86_64\",\"pieces\":", k
            printf "[{\"stage\":\"body\",\"bytes\":\"%s\"}]}\047\n", bytes
        }
    }'
}

@test "ring 0: each fault has its name and offset, and the next kernel is exact" {
    run_fault_cases 0 "$ANY_RING_FAULTS"$'\n'"$RING_0_FAULTS"
}

@test "ring 3: each fault has its name and offset, and privileged instructions fault" {
    run_fault_cases 3 "$ANY_RING_FAULTS"$'\n'"$RING_3_FAULTS"
}

@test "a kernel cannot write to the harness or the firmware, even in ring 0" {
    cat >stray.s <<-'END'
		bc_param at, 0
		bc_body
		        bc_set rax, at
		        mov [rax], rax
	END
    run_sim_job cpu=icelake stray.s -p at=0..255M+3M
    assert_all_results '.fault.name == "page fault (#PF) on a write"'
}

@test "one boot survives 1,000 faulting kernels in ring 0, and leaks no memory" {
    local starts=() code
    while IFS='|' read -r code _; do
        printf '.intel_syntax noprefix\n%s\n.space (3 - (. - .text) %% 3) %% 3, 0x90\n' "$code" | as -o start.o
        objcopy -O binary -j .text start.o start.bin
        starts+=("$(base64 -w0 start.bin)")
    done <<<"$ANY_RING_FAULTS"$'\n'"$RING_0_FAULTS"
    print_random_kernels 1000 "${starts[@]}" >kernels
    # This kernel's error message reports the free memory.
    printf '%s\n' 'bc_buffer all, 512G' bc_body nop | tee before.s >after.s
    run_sim_job cpu=icelake before.s @kernels after.s -a "$REFERENCE"
    assert_records serial.jsl 'results | length == 1003 and (.[1:1001] | all(.status == "fault"))'
    assert_records serial.jsl 'results | .[0].message == .[1001].message and (.[0].message | test("holds"))'
    assert_result 1002 "$EXACT"
}

# `make soak` runs 10,000.
@test "one boot survives kernels of random bytes in ring 3" {
    local count=${RANDOM_KERNELS-300}
    print_random_kernels "$count" >kernels
    run_sim_job cpu=icelake --ring 3 --timeout 0.1 --samples 3 --unroll 2 --loop 0 @kernels -a "$REFERENCE"
    assert_records serial.jsl "results | length == $count + 1 and (map(.fault.name) | unique | length > 6)"
    assert_result "$count" "$EXACT"
}
