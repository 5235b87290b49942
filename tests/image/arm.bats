#!/usr/bin/env bats
# The AArch64 image against QEMU's own PMU. Booting is slow, so each test runs many kernels.
# shellcheck disable=SC2034 # boot.bash reads the settings
BOOT_ARCH=aarch64
load ../support/common
load ../support/boot

U_BOOT=/usr/lib/u-boot/qemu_arm64/u-boot.bin
REFERENCE='add x0, x0, x1; nop'
EXACT='.status == "ok" and (.counts.instructions | [.value, .min, .max] == [2, 2, 2])
    and .counts.cycles.value == 256 and .counts.cycles.source == "emulated"'

# Each line: a kernel | the start of its fault's name | the offset | the address.
ANY_LEVEL_FAULTS='udf 0|undefined instruction|0
nop; ldr x0, [x2]|translation fault on a read|4|0x0
str x0, [x2, -8]|translation fault on a write|0|0xfffffffffffffff8
mov x2, 0x40000000; str x0, [x2]|translation fault on a write|4|0x40000000
mov x2, 0x09000000; str w0, [x2]|translation fault on a write|4|0x9000000
mov x2, -0x200000; str x0, [x2, 0x1000]|permission fault on a write|4|0xffffffffffe01000
1: adr x2, 1b; str w0, [x2]|permission fault on a write|4
mov sp, x2; stp x0, x1, [sp, -16]!|translation fault on a write|4|0xfffffffffffffff0
br x28|permission fault on an instruction fetch
add x0, x0, 1; ldxr x1, [x0]|alignment fault on a read|4
nop; brk 7|breakpoint|4
nop; svc 0|supervisor call|4
mov x2, 0x7c00000; msr fpcr, x2; msr tpidr_el0, x2; udf 0|undefined instruction|12'

EL1_FAULTS='msr cpacr_el1, xzr; isb; fmov d0, x0|floating point is switched off|8
msr spsel, 0; mov sp, x2; msr sp_el0, x2|undefined instruction|8
msr mair_el1, x2; msr tpidr_el1, x0; msr daifset, 15; udf 0|undefined instruction|12
msr ttbr0_el1, x2; tlbi vmalle1; isb; nop|'

EL0_FAULTS='msr daifset, 2|trapped system register|0
mrs x0, sctlr_el1|undefined instruction|0
msr pmcr_el0, xzr|trapped system register|0
msr cntv_ctl_el0, xzr|trapped system register|0
hvc 0|undefined instruction|0
wfi|trapped wait|0'

EL2_TRAPS='nop; smc 0|secure monitor call|4
nop; hvc 0|hypervisor call|4
msr cntp_ctl_el0, xzr|trapped system register|0'

# run_on_arm TARGET ARGUMENT...: the records go to out.jsl. Kernels may fail.
run_on_arm() {
    barecount run --arch aarch64 --on "qemu:$1" --format json --samples 3 "${@:2}" >out.jsl || (($? == 1))
}

# assert_kernel_result NAME FILTER: the jq filter is true of that kernel's result.
assert_kernel_result() {
    assert_records out.jsl "results | map(select(.kernel == \$name)) | length > 0 and all($2)" --arg name "$1" >/dev/null && return
    echo "false filter: $2"
    jq -c --arg name "$1" 'select(.kernel == $name)' out.jsl
    return 1
}

# assert_recovery TARGET FAULTS ENDLESS [OPTION...]: each kernel of FAULTS faults as listed, each of
# ENDLESS times out, and the reference kernel is exact after each.
assert_recovery() {
    local job=() code
    while IFS='|' read -r code _; do
        job+=(-a "$code" -a "$REFERENCE")
    done <<<"$2"$'\n'"$3"
    run_on_arm "$1" --timeout 1 "${job[@]}" "${@:4}"
    assert_kernel_result "$REFERENCE" "$EXACT"
    assert_faults out.jsl "$2"
    while read -r code; do
        assert_kernel_result "$code" '.status == "timeout" and (.message | startswith("still running"))'
    done <<<"$3"
}

# assert_machine OBJECT: the machine record has these members, at any depth.
assert_machine() {
    assert_records out.jsl "machine | . * $1 == ."
}

# print_equality_check A B: prints a kernel that faults unless the two operands are equal.
print_equality_check() {
    echo "cmp $1, $2; beq 1f; udf 0; 1:"
}

@test "cortex-a72 at EL1: exact counts, the events that QEMU has, and faults" {
    assert_recovery cortex-a72 "$ANY_LEVEL_FAULTS"$'\n'"$EL1_FAULTS" $'1: b 1b\nwfi' \
        -e inst_retired,r8:k,r8:u,cpu/event=0x11/,branches,l1d_cache,r400,r8:c1,msr/0x10/
    assert_machine '{emulated: true, target: "qemu:cortex-a72",
        cpu: {arch: "aarch64", brand: "Cortex-A72 r0p3", implementer: 65, variant: 0, part: 3336, revision: 3},
        board: {system: "QEMU Virtual Machine"},
        pmu: {programmable: 6, fixed: 1, width: 32, fixed_width: 64, unused: []},
        state: {exception_level: 1, interrupt_controller: "gicv2", timeout_source: "virtual timer",
            timeout_stops_masked: false, described_by: "acpi", vector_bits: 128}}'
    assert_kernel_result "$REFERENCE" '.counts | [.inst_retired, .["r8:k", "r8:u", "cpu/event=0x11/"] | .value] == [2, 2, 0, 256]'
    assert_kernel_result "$REFERENCE" '[.counts | .branches, .l1d_cache, .r400] | all((has("value") | not) and (.reason | test("QEMU counts only")))'
    assert_kernel_result "$REFERENCE" '.counts | (.["r8:c1"].reason | test("cmask")) and (.["msr/0x10/"].reason | test("only x86"))'
    run barecount report out.jsl
    assert_contains "$output" 'CPU     Cortex-A72 r0p3 (0x41:0x0:0xd08:3), simd crc'
}

@test "cortex-a72 at EL2, with a device tree: every endless kernel times out" {
    assert_recovery cortex-a72,el2,acpi=off "$ANY_LEVEL_FAULTS"$'\n'"$EL1_FAULTS"$'\n'"$EL2_TRAPS" \
        $'msr daifset, 15; 1: wfi; b 1b\nmsr cntv_ctl_el0, xzr; 1: b 1b'
    assert_machine '{board: {compatible: ["linux,dummy-virt"]}, state: {exception_level: 2,
        interrupt_controller: "gicv2", timeout_source: "hypervisor timer", timeout_stops_masked: true,
        described_by: "device tree"}}'
}

@test "neoverse-n1 at EL1, with a device tree: kernels at EL0, and more events than counters" {
    assert_recovery neoverse-n1,acpi=off "$ANY_LEVEL_FAULTS"$'\n'"$EL0_FAULTS" '1: b 1b' --ring 3 \
        -e "r8:u,r8:k,r11:u,r11:k,r0,r0:u,r0:k,stall_frontend"
    assert_machine '{cpu: {brand: "Neoverse-N1 r4p1"}, pmu: {minor_version: 1},
        state: {exception_level: 1, interrupt_controller: "gicv3", timeout_source: "virtual timer"}}'
    assert_kernel_result "$REFERENCE" '.passes == 2 and (.counts | [.["r8:u", "r8:k", "r11:u", "r11:k", "r0"].value] == [2, 0, 256, 0, 0]
        and (.stall_frontend | has("value") | not))'
}

@test "neoverse-n1 at EL2: a kernel's own writes to the PMU, and a counter that overflows" {
    local overflow='mov w2, -1; msr pmevcntr0_el0, x2; msr pmevcntr1_el0, x2; msr pmswinc_el0, x2'
    run_on_arm neoverse-n1,el2 -e cpu/event=0,counter=1/ -a 'mov x2, 2; msr pmswinc_el0, x2' -a 'msr pmcr_el0, xzr' \
        -a 'msr pmccfiltr_el0, xzr' -a "$overflow" -a 'msr icc_igrpen1_el1, xzr; 1: b 1b' -a "$REFERENCE" --timeout 3
    assert_machine '{pmu: {unused: []}, state: {exception_level: 2, interrupt_controller: "gicv3"}}'
    assert_records out.jsl 'results | map(.status) | .[:3] == ["ok", "error", "error"] and .[4] == "timeout"'
    assert_records out.jsl 'results | map(.counts["cpu/event=0,counter=1/"])
        | .[0].value == 1 and (.[3] | (has("value") | not) and (.reason | test("overflowed its counter of 32 bits")))'
    assert_kernel_result "$REFERENCE" "$EXACT"
}

@test "max at EL1: registers start as documented, and the harness changes none" {
    local job=() n
    for n in 2 15 16 17 27 30; do job+=(-a "$(print_equality_check x$n xzr)"); done
    job+=(-a 'str x0, [x0]; str x0, [x1]; str x0, [x28]; str x0, [x29]; str x0, [sp]')
    job+=(-a "rdvl x2, 1; $(print_equality_check x2 256)" -a "mrs x2, nzcv; cbz x2, 1f; udf 0; 1:")
    job+=(-a "ptrue p0.b; uaddv d0, p0, z30.b; fmov x2, d0; $(print_equality_check x2 xzr)")
    job+=(-a "ptrue p0.b; uaddv d0, p0, z31.b; fmov x2, d0; cntp x3, p0, p15.b; add x2, x2, x3; $(print_equality_check x2 512)")
    job+=(-a 'smstart; zero {za}' -a 'smstart; udf 0' -a 'add v0.4s, v0.4s, v1.4s')
    job+=(-a 'smstart; add v0.4s, v0.4s, v1.4s') # which needs SMCR.FA64
    run_on_arm max --once 'mov z31.b, 1; ptrue p15.b' "${job[@]}" -a "$REFERENCE"
    assert_machine '{pmu: {minor_version: 5, width: 64}, state: {vector_state: "sme", vector_bits: 2048}}'
    assert_records out.jsl 'machine.cpu.features | contains(["asimd", "sve2", "atomics"])'
    assert_records out.jsl 'results | map(select(.status != "ok").kernel) == ["smstart; udf 0"]'
    assert_kernel_result "$REFERENCE" "$EXACT"
}

@test "max at EL2: markers and a loop with no free register, at EL0" {
    local busy='' n
    for n in {2..27}; do busy+="add x$n, x$n, 1; "; done
    run_on_arm max,el2 --ring 3 --loop 7 --init 'mov x16, 5; mov x17, 5' -a "$REFERENCE" -a "$busy$(print_equality_check x16 x17)" \
        -a "nop; bc_pause; nop; nop; bc_resume; $(print_equality_check x16 x17)" -a 'add z0.d, z0.d, z1.d'
    assert_kernel_result "$REFERENCE" "$EXACT"
    assert_records out.jsl 'results | map([.status, .counts.instructions.value]) == [["ok", 2], ["ok", 28], ["ok", 3], ["ok", 1]]'
}

@test "counts stay exact after random instructions at EL0 and, under EL2, at EL1" {
    awk 'BEGIN {
        digits = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/"
        for (seed = 1; k++ < 100;) {
            bytes = ""
            while (length(bytes) < 16)
                bytes = bytes substr(digits, 1 + (seed = seed * 16807 % 2147483647) % 64, 1)
            printf "--code \047{\"name\":\"k\",\"arch\":\"aarch64\",\"pieces\":"
            printf "[{\"stage\":\"body\",\"bytes\":\"%s\"}]}\047\n", bytes
        }
    }' >random
    for settings in 'max 3' 'max,el2 0'; do
        run_on_arm "${settings% *}" --ring "${settings#* }" --timeout 0.3 @random -a "$REFERENCE"
        assert_records out.jsl 'results | length == 101 and all(.message // "" | test("the machine") | not)'
        assert_kernel_result "$REFERENCE" "$EXACT"
    done
}

# assert_exact_on_cpus COUNT: the reference kernel has one exact result on each of COUNT CPUs.
assert_exact_on_cpus() {
    assert_records out.jsl "results | map(select(.kernel == \"$REFERENCE\"))
        | map(.cpu) == [range($1)] and all($EXACT)"
}

@test "--cpus all on one core, and on four with a GICv2: faults and timeouts stay on their core" {
    run_on_arm cortex-a72,cores=1 --cpus all -a "$REFERENCE"
    assert_exact_on_cpus 1
    run_on_arm cortex-a72,sockets=2,cores=2 --cpus all --timeout 1 -a 'udf 0' -a 'b .' -a "$REFERENCE" \
        -a "mrs x2, mpidr_el1; and x2, x2, 0xff; $(print_equality_check x2 2)"
    assert_exact_on_cpus 4
    assert_machine '{topology: {sockets: 2, cores: 4, threads: 4}, state: {other_cores: "off"}}'
    assert_records out.jsl 'machine.cpus | map([.socket, .core]) == [[0, 0], [0, 1], [1, 0], [1, 1]]'
    assert_kernel_result 'udf 0' '.status == "fault"'
    assert_kernel_result 'b .' '.status == "timeout"'
    assert_records out.jsl 'results[-4:] | map(.status == "ok") == [false, false, true, false]'
}

# A sample in which QEMU changes core counts the others' instructions too, so only the median is exact.
@test "four cores measure concurrently, at EL0 under EL2" {
    run_on_arm max,el2 --cpus 0-3 --together --ring 3 --samples 15 -a "$REFERENCE"
    assert_records out.jsl 'results | map([.cpu, .counts.instructions.value]) == [[0, 2], [1, 2], [2, 2], [3, 2], [null, 8]]'
}

# QEMU counts every running CPU's instructions, so the boot CPU must be halted during each sample.
@test "counts are exact on 64 cores from a device tree" {
    run_on_arm cortex-a72,acpi=off,cores=64 --cpus all -a "$REFERENCE"
    assert_exact_on_cpus 64
}

@test "a device tree's capacities give cores their types" {
    qemu-system-aarch64 -nodefaults -display none -machine virt,dumpdtb=board.dtb -cpu cortex-a53 -m 512 \
        -smp 3 -bios "$U_BOOT"
    for core in 0 1 2; do fdtput board.dtb /cpus/cpu@$core capacity-dmips-mhz $((core == 1 ? 1024 : 400)); done
    barecount image -a "$REFERENCE" --cpus efficiency --samples 3 --then shutdown -o disk.img 2>/dev/null
    boot_with_u_boot virt -smp 3 -dtb board.dtb -icount shift=7,sleep=off
    assert_records out.jsl "results | map(.cpu) == [0, 2] and all($EXACT)"
}

# boot_with_u_boot MACHINE [QEMU OPTION...]: boots disk.img, and leaves its saved records in out.jsl.
boot_with_u_boot() {
    USE_FLASH=false OVMF_CODE=$U_BOOT MACHINE=$1 CPU_MODEL=cortex-a53
    boot_machine -drive if=virtio,format=raw,file=disk.img "${@:2}"
    run_mtool disk.img mtype ::barecnt/run00001.jsl >out.jsl
}

@test "U-Boot: the whole compatible list, each line once, uncached buffers, and no GIC" {
    qemu-system-aarch64 -nodefaults -display none -machine virt,dumpdtb=board.dtb -cpu cortex-a53 -m 512 \
        -bios "$U_BOOT"
    fdtput -ts board.dtb / compatible raspberrypi,3-model-b brcm,bcm2837
    fdtput -ts board.dtb /intc@8000000 compatible brcm,bcm2836-l1-intc
    printf '%s\n' 'bc_param size, 4K' 'bc_buffer data, size' bc_init 'ldr x0, 1f; b 2f; 1: .quad data' \
        '2: ldr x1, [x0]; cbz x1, 3f; cmp x0, x1; beq 3f; udf 0; 3: str x0, [x0]' bc_body 'ldr x0, [x0]' >chase.s
    barecount image -a "$REFERENCE" chase.s -p size=4K,4M --memory uc --cache cold --samples 3 --then shutdown -o disk.img 2>/dev/null
    boot_with_u_boot virt -dtb board.dtb -icount shift=7,sleep=off
    assert_machine '{emulated: true, board: {compatible: ["raspberrypi,3-model-b", "brcm,bcm2837"]},
        state: {interrupt_controller: "none", timeout_source: "none"}}'
    [[ $(grep -c '^CPU  *raspberrypi,3-model-b brcm,bcm2837, Cortex-A53 r0p4' serial.txt) == 1 ]]
    assert_kernel_result "$REFERENCE" "$EXACT"
    assert_records out.jsl 'results[1:] | map([.counts.instructions.value, .buffers.data.page_size]) == [[1, 4096], [1, 2097152]]'
}

@test "U-Boot: bootargs for Linux, an unknown UART, and no volume to write to" {
    qemu-system-aarch64 -nodefaults -display none -machine virt,dumpdtb=board.dtb -cpu cortex-a53 -m 512 \
        -bios "$U_BOOT"
    fdtput -c board.dtb /config
    fdtput board.dtb /config bootdelay 0
    # shellcheck disable=SC2016 # U-Boot expands it
    fdtput -ts board.dtb /config bootcmd 'setenv bootargs earlycon console=ttyS0,115200 root=/dev/ram0
        fdt addr $fdt_addr; fdt set /pl011 compatible acme,uart
        load virtio 0:1 $kernel_addr_r EFI/BOOT/BOOTAA64.EFI; bootefi $kernel_addr_r $fdt_addr; poweroff'
    barecount image -a nop --samples 3 --format json --then reboot -o disk.img 2>/dev/null
    run_mtool disk.img mdel ::barecnt/barecnt.txt
    USE_FLASH=false OVMF_CODE=$U_BOOT MACHINE=virt CPU_MODEL=cortex-a53
    boot_machine -drive if=virtio,format=raw,file=disk.img -dtb board.dtb
    assert_message 'ignoring the load options'
    assert_message 'results are not saved'
    assert_message 'not rebooting, as no storage is writable to prevent a reboot loop'
    barecount report serial.raw | grep '^nop '
}

# With -icount, time would stand still in a loop of faults that runs no instruction.
@test "U-Boot at EL2: a kernel that corrupts its exception vectors only times out" {
    barecount image -a 'msr vbar_el1, xzr' -a 'udf 0' --timeout 2 --then shutdown -o disk.img 2>/dev/null
    boot_with_u_boot virt,gic-version=3,virtualization=on
    assert_records out.jsl 'results | map(.status) == ["timeout", "fault"]'
    assert_machine '{state: {exception_level: 2, interrupt_controller: "gicv3", timeout_stops_masked: true}}'
}

@test "options that Arm does not support are rejected with the cause" {
    run -2 barecount run --arch aarch64 --on qemu:skylake -a nop
    assert_contains "$output" 'cortex-a72, neoverse-n1, max'
    run -2 barecount run --arch aarch64 --on kvm -a nop
    assert_contains "$output" 'use --on qemu'
    run -2 barecount run --arch aarch64 --on qemu -a 'imul rax, rax'
    assert_contains "$output" 'imul'
    run -1 barecount run --arch aarch64 --on qemu -a nop --prefetch off
    assert_contains "$output" 'only secure firmware'
}
