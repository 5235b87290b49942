#!/usr/bin/env bats
# --cpus, --together and --with: on this machine, under the PMU model, and from a USB drive.
# shellcheck disable=SC2016 # jq and the fake QEMU expand their own variables
load ../support/common
load ../support/boot
load ../support/cpus
load ../support/sim_rate

RESET='mov dx, 0xcf9; mov al, 6; out dx, al; jmp .'

# run_job STATUS OPTION...: the job exits with STATUS. Its records go to out.json.
run_job() {
    local status=0
    barecount run --format json "${@:2}" >out.json || status=$?
    ((status == $1))
    assert_records out.json '(results | map(.index)) == [range(machine.planned)]'
}

# write_failing_kernel CODE: writes failing.s, which succeeds with mode=0. With 1, 2 or 3 the
# last rank faults, loops or runs CODE.
write_failing_kernel() {
    cat >failing.s <<EOF
bc_rank rank, ranks
bc_param mode, 0..3
bc_init
        bc_set rdx, rank + 1
        bc_set rax, ranks
        bc_set rcx, mode
        cmp edx, eax
        jne 9f
        jrcxz 9f
        cmp ecx, 2
1:      je 1b
        ja 2f
        ud2
2:      $1
9:
bc_body
        nop
EOF
}

# Writes ranks.c, whose check passes only if every rank has written to the shared buffer.
write_ranks_kernel() {
    cat >ranks.c <<'EOF'
#include <barecount.h>
BC_RANK(rank, ranks);
BC_SHARED(volatile int, slots, "4K", "4K");
void bc_once(void) { slots[rank] += 1 + rank; }
void bc_body(void) {}
bool bc_check(void)
{
    for (int i = 0; i < 64; i++)
        if (slots[i] != (i < ranks ? i + 1 : 0))
            return false;
    return ranks > 1;
}
EOF
}

@test "host: each kernel runs on the core that its result names" {
    select_two_cpus
    printf '%s\n' 'bc_output where' bc_once 'mov eax, 309; lea rdi, [where]; xor esi, esi; syscall' \
        bc_body nop >getcpu.s
    for option in '' --together; do
        run_job 0 getcpu.s --samples 3 --cpus "$CPU_B,$CPU_A" $option
        assert_records out.json "results[:2] | map([.cpu, .outputs.where.value]) == [[$CPU_A, $CPU_A], [$CPU_B, $CPU_B]]
            and all(.site | del(.node) | keys == [\"core\", \"socket\", \"thread\", \"type\"])"
    done
    assert_records out.json 'results | .[2].total and .[2].cpu == null and
        (.[2].counts.ticks.value - .[0].counts.ticks.value - .[1].counts.ticks.value | fabs) < 1e-5'
    barecount report out.json | grep -Eq "^getcpu.s on $CPU_A.$CPU_B +total "
    barecount report out.json --format csv | grep -q "^1,host,total,getcpu.s,.*,$CPU_A $CPU_B,,,,,,,,,,$"
}

@test "host: a fault, an endless loop or an exit on one core fails only that step" {
    select_two_cpus
    write_failing_kernel 'mov eax, 231; syscall'
    write_ranks_kernel
    run_job 1 failing.s ranks.c --samples 3 --timeout 1.5 --cpus "$CPU_A,$CPU_B" --together
    assert_records out.json 'results | map(.status | sub("noisy"; "ok")) == ["ok", "ok", "ok",
        "skipped", "fault", "fault", "skipped", "timeout", "timeout", "fault", "fault", "fault",
        "ok", "ok", "ok"]'
    run_job 1 -a nop --with-asm ud2 --cpus "$CPU_A" --with-cpu "$CPU_B"
    assert_records out.json "results[0] | .status == \"fault\" and .with.cpus == [$CPU_B]
        and (.message | test(\"co-runner on core $CPU_B: invalid opcode\"))"
}

@test "host: the built-in kernels give a matrix and a series" {
    select_two_cpus
    run_job 0 cores -p size=1M -p delay=8 --timeout 60 --cpus "$CPU_A,$CPU_B"
    assert_records out.json "results | map([.kernel, .cpu, .cpus, .with.cpus]) == [
        [\"cores/bandwidth\", null, [$CPU_A], null], [\"cores/bandwidth\", null, [$CPU_A, $CPU_B], null],
        [\"cores/latency\", $CPU_A, null, [$CPU_B]], [\"cores/loaded-latency\", $CPU_A, null, .[3].with.cpus]]"
    assert_records out.json 'results | .[1].work == 2097152 and .[1].outputs.throughput.value > 0
        and .[2].outputs.time.unit == "ns"'
    barecount report out.json | grep -A2 '^cores/latency: ns per hop' | grep -Eq "^ +$CPU_A +-?[0-9.]+"
}

@test "--cpus all works with a single emulated core" {
    run_job 0 -a 'nop; nop' cores/latency --cpus all --together --on qemu:k10,cores=1
    assert_records out.json 'results | map([.cpu, .status, .counts.instructions.value])
        == [[0, "ok", 2], [null, "ok", 2], [0, "skipped", null]]'
}

@test "each core of a hybrid has its own counters, encodings, self-check and fault recovery" {
    grep -q UOPS_ISSUED <(barecount list events --model alderlake-p 2>&1) || skip 'no event data'
    write_failing_kernel 'cli; hlt'
    run_job 1 failing.s -a 'nop; nop' --samples 3 --timeout 0.5 --cpus 1,efficiency \
        -e "$(printf '%s ' UOPS_ISSUED.ANY{,:c{1..5}})" --on qemu:alderlake,junk,only=3,dead=1
    assert_records out.json 'machine.cpus | map([.cpu, .core, .type, .pmu.events, (.pmu.unused | length)]) ==
        [[1, 1, "performance", "alderlake-p", 0], [2, 2, "efficiency", "alderlake-e", 0],
         [3, 3, "efficiency", "alderlake-e", 1]]
        and (.[:2] | map([.pmu.programmable, .pmu.fixed])) == [[8, 4], [6, 3]]'
    assert_records out.json 'results | map(.status) == (["ok", "fault", "timeout", "timeout", "ok"] | map(., ., .))'
    assert_records out.json 'results[-3:] | map([.site.type[:1], .passes, .counts.instructions.value,
        .counts["UOPS_ISSUED.ANY"].value / 2]) == [["p", 1, 2, $p], ["e", 1, 2, $e], ["e", 2, 2, $e]]' \
        --argjson p "$(sim_rate 0x1ae)" --argjson e "$(sim_rate 0x0e)"
    run -0 barecount report out.json
    grep -Eq '^ +1 +2 E ' <<<"$output"
    run -0 barecount report out.json --verbose
    assert_contains "$output" 'cpu 3 (efficiency)'
    assert_contains "$output" 'cpu 2 E: failing.s mode=1'
}

@test "four cores together: each count, their total, unequal pass counts, and a failure on one" {
    write_failing_kernel "$RESET"
    write_ranks_kernel
    run_job 1 ranks.c -a 'nop; nop' failing.s --samples 3 --timeout 3 --cpus all --together \
        -e r01c7,r02c7,r03c7,r04c7,r05c7,r06c7,r07c7,aperf --on qemu:alderlake
    assert_records out.json 'results[5:10] | map([.passes, .counts.instructions.value, .counts.r07c7.value / $rate])
        == [[1, 2, 2], [1, 2, 2], [2, 2, 2], [2, 2, 2], [2, 8, 8]]
        and .[0].counts.aperf.value > 0 and (.[4].counts.aperf.reason | test("no sum"))' \
        --argjson rate "$(sim_rate 0x7c7)"
    assert_records out.json 'results | map(.status[:1]) | add == "ooooo" * 3 + "sssff" + "ssstt" + "fffff"'
    assert_records out.json 'results | (.[15].message | test("after a failure on core 3: invalid opcode"))
        and (.[-1].message | test("reset"))'
}

@test "--with runs on the sibling, the boot core included, and results name their location" {
    cat >echo.s <<'EOF'
bc_shared flag, 4K
bc_init
        bc_set rsi, flag
bc_body
        mov dword ptr [rsi], 1
EOF
    # Each sample waits for the co-runner, so it ends only if that is running.
    cat >wait.s <<'EOF'
bc_shared flag, 4K
bc_init
        bc_set rsi, flag
        mov dword ptr [rsi], 0
1:      pause
        cmp dword ptr [rsi], 0
        je 1b
bc_body
        nop
EOF
    run_job 0 wait.s --with echo.s --cpus 0,1,7 --samples 3 --on qemu:zen2,sockets=2,cores=2
    assert_records out.json 'results | map([.cpu, .with.cpus[0], .site.socket, .site.core, .site.thread,
        .counts.instructions.value]) == [[0, 1, 0, 0, 0, 1], [1, 0, 0, 0, 1, 1], [7, 6, 1, 1, 1, 1]]'
}

@test "--sites numbers a guest's CPUs as the host CPUs that they are pinned to" {
    barecount image -a nop --samples 3 --format json --then shutdown -o p.efi
    boot_sim p.efi 'cpu=kvm-amd x2apic -- --sites 3:1:3:0,9:1:3:1 --cpus 9 --with latency/add' -smp 2
    assert_records serial.jsl 'results | map([.cpu, .site.socket, .site.thread, .with.cpus, .counts.instructions.value])
        == [[9, 1, 1, [3], 1]]'
    grep -q '^sim: restored' serial.txt
}

# Writes block_nmi.s, which takes an NMI and never returns from it.
write_nmi_blocking_kernel() {
    cat >block_nmi.s <<'EOF'
bc_once
        lea rax, [1f]
        mov [r14 + 32], eax
        mov [r14 + 36], eax
        mov [r14 + 34], cs
        mov word ptr [r14 + 36], 0x8e00
        push r14
        pushw 47
        lidt [rsp]
1:      jmp 1b
bc_body
        nop
EOF
}

@test "a core that disables its APIC is recovered, and one that blocks NMIs is abandoned" {
    write_nmi_blocking_kernel
    run_job 1 -a nop --once 'mov ecx, 0x80f; mov eax, 0xff; wrmsr' cores/latency block_nmi.s -a 'nop; nop' \
        --samples 3 --timeout 3 --cpus 1-2 --on qemu:k10
    assert_records out.json 'results | map(.status | sub("noisy"; "ok")) == ["ok", "ok", "ok"] + [range(4) | "fault"]
        and .[2].outputs.time.value > 0 and (.[5].message | test("core 1 stopped answering"))'
}

@test "an abandoned core has its prefetchers and counters restored" {
    write_nmi_blocking_kernel
    barecount image block_nmi.s --cpus 1 --prefetch off --timeout 0.1 --then shutdown --format json -o p.efi
    boot_sim p.efi 'cpu=icelake x2apic only=1 trace' -smp 2
    assert_records serial.jsl 'results[0].message | test("core 1 stopped answering")'
    [[ $(grep -a '^sim: wrmsr 0x1a4 ' serial.txt | xargs) == *'0x1a4 0xf sim: wrmsr 0x1a4 0x0' ]]
    [[ $(grep -a '^sim: wrmsr 0x38f ' serial.txt | tail -n 1) == *' 0xff' ]]
}

@test "64 emulated cores are all reported, together" {
    run_job 0 -a 'nop; nop' --samples 3 --timeout 100 --cpus all --together --on qemu:yonah,cores=64
    assert_records out.json 'results | map([.cpu, .counts.instructions.value]) == [(range(64) | [., 2]), [null, 128]]'
}

@test "barecount.cfg selects the cores, and a step that resets the machine is skipped" {
    write_failing_kernel "$RESET"
    barecount image failing.s -a nop -p mode=3,1 --samples 3 --timeout 60 --format json \
        --then shutdown -o disk.img
    printf -- '--CPUS 0,2-3\r\n--together\r\n' | run_mtool disk.img mcopy -o - ::barecount.cfg
    boot_usb_drive disk.img -smp 4
    boot_usb_drive disk.img -smp 4
    assert_message 'resuming a run that was cut off after 0 of 12 results'
    barecount report disk.img --format json -o out.json
    assert_records out.json 'machine.state.apic == "xapic" and (results | map(.index)) == [range(12)]
        and (results | map(.cpu)) == [0, 2, 3, null, 0, 2, 3, null, 0, 2, 3, null]
        and (results[:8] | map(.status[:1]) | add) == "ffffssff"
        and (results[8:] | all(.passes == 1))'
}

@test "kvm pins each virtual CPU to a core of its own" {
    select_two_cpus
    mkdir -p root/dev root/sys/bus/event_source/devices/cpu
    touch root/dev/kvm
    ln -s /usr root/usr
    cat >qemu <<'EOF'
#!/usr/bin/env bash
echo $$ >pid
set -- "${@/#kvm/tcg,thread=multi}"
exec qemu-system-x86_64 "${@/#host,*/max}" -S
EOF
    chmod +x qemu
    BARECOUNT_ROOT=$PWD/root BARECOUNT_QEMU=$PWD/qemu barecount run -a nop --on kvm --cpus "$CPU_A,$CPU_B" \
        >/dev/null 2>&1 3>&- &
    local barecount_pid=$! affinities=
    while [[ $affinities != "0 $CPU_A 1 $CPU_B " ]] && kill -0 $barecount_pid && sleep 0.1; do
        [[ ! -s pid ]] || affinities=$(cat /proc/"$(<pid)"/task/*/status |
            awk '/^Name:/ { cpu = $2 == "CPU" ? $3 + 0 : "" }
                /^Cpus_allowed_list/ && cpu != "" { printf "%s %s ", cpu, $2 }')
    done
    kill $barecount_pid
    [[ $affinities == "0 $CPU_A 1 $CPU_B " ]]
}

@test "an event that leaks between siblings is not counted on both at once" {
    run_job 0 -a nop -e r81d0,branches --samples 3 --cpus 0,1 --together \
        --on qemu:haswell,cores=1,threads=2
    assert_records out.json 'results | length == 3 and all(.counts.branches.value > 0) and
        all(.counts.r81d0 | has("value") | not) and (.[0].counts.r81d0.reason | test("leaks"))'
}
