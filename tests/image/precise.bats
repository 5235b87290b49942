#!/usr/bin/env bats
# `profile --precise`, `--memory-access` and `--branches` report what the PMU model plants.
# shellcheck disable=SC2016 # $names in single quotes are jq's
load ../support/common
load ../support/boot

# assert_profile KERNEL EVENT FILTER: out.jsl has one such profile, and the jq filter is true of it.
assert_profile() {
    assert_records out.jsl "map(select(.type == \"profile\" and (.kernel | endswith(\$kernel)) and .event == \$event))
        | length == 1 and all($3)" --arg kernel "$1" --arg event "$2"
}

# The model takes a load's source from bits 7:6 of its address, and mispredicts a conditional branch
# if bit 6 of its address is set. The set-up's loads and branches must not be reported.
write_planted_kernel() {
    cat >planted.s <<'EOF'
bc_buffer words, 4K
bc_buffer unmeasured, 4K
bc_init
    bc_set rsi, unmeasured
    mov ecx, 20
1:  mov eax, [rsi]
    dec ecx
    jnz 1b
    bc_set rsi, words
bc_body
    call outer
bc_text
.balign 128
outer:
    mov edx, 30
2:  mov eax, [rsi + 0x100]
    mov eax, [rsi + 0x248]
    jmp 3f
.balign 64
3:  mov eax, [rsi + 0x380]
    mov eax, [table + 0x44]
    dec edx
    jnz 2b
    ret
.data
.balign 256
before: .zero 128
table: .zero 384
EOF
}

# check_planted CPU PRECISE_METHOD BRANCH_METHOD L1_LATENCY [OPTION...]
check_planted() {
    write_planted_kernel
    barecount profile planted.s --precise --memory-access --branches --samples 30 --format json -o out.jsl \
        --on "qemu:$1,junk,r20c4=1,rc4=1,eventing=load,skid=3" "${@:5}" 2>errors.txt
    run ! grep 'sim:' errors.txt
    assert_profile planted.s cycles ".method == \"$2\" and .samples > 20
        and all(.instructions[]; .text | test(\"^mov eax, |ret\")) and all(.stacks[]; .frames[-1] == \"outer\")"
    assert_profile planted.s loads ".method == \"$2\" and .source == \"emulated\"
        and (.memory.cache_lines | map(select(.buffer != \"[stack]\") | [.symbol // .buffer, .offset, .cycles / .samples]) | sort)
            == [[\"table\", 192, 200], [\"words\", 256, $4], [\"words\", 576, 14], [\"words\", 896, 50]]
        and (.memory.sources | map([.name, .cycles / .samples, .tlb_misses / .samples]))
            == [[\"L1\", $4, 0], [\"L2\", 14, 0], [\"L3\", 50, 0], [\"DRAM\", 200, 1]]"
    assert_profile planted.s taken-branches ".method == \"$3\" and .branches.taken > 300
        and (.branches.lines[:2] | map([.text, .mispredicted / .taken]) | sort) == [[\"jmp 3f\", 0], [\"jnz 2b\", 1]]
        and (.branches.edges[:2] | map([.line, .target.line]) | sort) == [[18, 20], [23, 16]]
        and all(.branches.lines[]; .line > 10)"
}

@test "Skylake reports the planted addresses, latencies and branches" {
    check_planted skylake PEBS LBR 5
}

@test "Ice Lake reports the planted addresses, latencies and branches in ring 3" {
    check_planted icelake,x2apic PEBS LBR 5 --ring 3
}

@test "Golden Cove reports the planted addresses, latencies and branches" {
    check_planted sapphirerapids PEBS LBR 5
}

@test "Zen 4 reports the planted addresses, latencies and branches" {
    check_planted zen4,wrong-path,invalid-rip=7 IBS LbrExtV2 0
}

# 5,000 samples have a margin of 1.3 points.
@test "loads split 70/20/10 over three buffers" {
    [[ -v SPLIT_CPU ]] || skip "make soak runs it"
    barecount profile "$ROOT/tests/kernels/split_loads.c" --memory-access --samples 5000 --timeout 200 \
        --on "qemu:$SPLIT_CPU" --format json -o out.jsl
    assert_profile split_loads.c loads '.samples as $total | .memory.buffers | map({(.name): (100 * .samples / $total)}) | add
        | [.large - 70, .medium - 20, .small - 10] | all(fabs <= 2)'
}

# The first two kernels fail only once PEBS is on.
@test "a fault or a timeout while sampling restores the registers, and a range is counted" {
    local loads='mov ecx, 200; 2: mov eax, [r14]; mov eax, [rdi]; dec ecx; jnz 2b'
    local if_sampling='mov ecx, 0x3f1; rdmsr; test eax, eax; jz 1f'
    barecount image profile -a "$if_sampling; ud2; 1: $loads" -a "$if_sampling; 3: jmp 3b; 1: $loads" -a "$loads" -a nop \
        --address-range R14 --samples 40 --timeout 0.6 --format json --then shutdown -o image.efi
    boot_sim image.efi cpu=skylake
    grep -q '^sim: restored' serial.txt
    run ! grep 'sim: violation' serial.txt
    run barecount report serial.txt --format json -o out.jsl
    assert_records out.jsl 'results | map(.status) == ["fault", "timeout", "ok", "error"]
        and .[3].message == "no profile: --memory-access: no load of the kernel was sampled"'
    assert_profile '' loads '.memory.range.name == "[r14]" and .samples > 0 and .samples < .memory.range.loads
        and (.memory.buffers | map(.name)) == ["[r14]"]'
}
