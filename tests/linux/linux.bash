# Loaded by each .bats file here, which boots once and then tests the files that the guest left.
LINUX_BUILD=$BATS_TEST_DIRNAME/../../build

# boot_linux CPU CORE_COUNT [MODEL_OPTIONS] <SCRIPT: boots Linux on that model, has tests/linux/init
# run the script, and extracts the files that it leaves into the current directory. The array
# QEMU_OPTIONS may add to the machine.
boot_linux() {
    local model_options="os cpu=$1 ref-cycles=4 aperf=3 ${3-}"
    local kernel_options=(noinitrd root=PARTUUID=bc000001-01 rootwait ro init=/init console=ttyS0 quiet panic=-1
        efi=noruntime tsc=reliable no_timer_check intel_pstate=disable
        mitigations=off nokaslr init_on_alloc=0 cryptomgr.notests)
    if (($2 > 1)); then
        model_options+=' x2apic'
        # With an I/O APIC and no interrupt remapping, Linux would leave x2APIC mode.
        kernel_options+=(noapic x2apic_phys)
    fi
    cat >exchange.img
    truncate -s 16M exchange.img
    timeout 900 qemu-system-x86_64 -nodefaults -nic none -display none -no-reboot -serial file:console \
        -machine q35,hpet=off -accel tcg -cpu max,la57=off,erms=off -icount shift=2,sleep=off -smp "$2" -m 1536 \
        "${QEMU_OPTIONS[@]}" \
        -bios "$LINUX_BUILD/linux/firmware.fd" -kernel "$LINUX_BUILD/sim.efi" -initrd "$LINUX_BUILD"/linux/root/boot/vmlinuz-* \
        -append "$model_options -- ${kernel_options[*]}" -device nvme,serial=0 \
        -drive "if=none,id=root,format=raw,readonly=on,file=$LINUX_BUILD/linux/root.img" -device nvme-ns,drive=root \
        -drive if=none,id=exchange,format=raw,file=exchange.img -device nvme-ns,drive=exchange &&
        tar -xmf exchange.img && return
    tail -n 60 console
    return 1
}

setup() {
    cd "$BATS_FILE_TMPDIR" || return
}

SPIN_INSTRUCTIONS=4000004

assert_clean_log() {
    grep -E 'MSR access error|WARNING:|Call Trace|Firmware Bug|Broken (PMU|BIOS)|unknown reason|^sim:' dmesg console || return 0
    return 1
}

# assert_perf_counts FILE RATE...: `perf stat` counted the instructions of spin.S, and each further
# event at its rate. Each return from an interrupt or a page fault adds an instruction in ring 3.
assert_perf_counts() {
    local counts rate index=1
    cat "$1"
    mapfile -t counts < <(grep -E '^[0-9<]' "$1" | cut -d';' -f1)
    ((${#counts[@]} == $# && counts[0] >= SPIN_INSTRUCTIONS && counts[0] < SPIN_INSTRUCTIONS + ${MAX_EXTRA_INSTRUCTIONS:-100})) || return
    for rate in "${@:2}"; do
        ((counts[index++] == counts[0] * rate)) || { echo "event $index: expected a rate of $rate" && return 1; }
    done
}

# assert_same_events FILE COUNT: in the output of compare_spellings, COUNT events have the same rate in
# perf and in barecount, and barecount has a reason for each one that perf does not support. The
# model's rate identifies the encoding.
assert_same_events() {
    # shellcheck disable=SC2016 # awk's fields
    awk -F';' '$1 == "first" { instructions = $2; next }
        /^[0-9<]/ { print ($1 ~ /^[0-9]/ ? $1 / instructions : $1 == "<not supported>" ? "null" : $1) }' "$1.perf" >"$1.expected"
    jq -r 'select(.type == "result").counts | to_entries[2:][] | select(.key | test("event=0xc0|^instr") | not)
        | "\(.value.value | if . then round else . end) \(.key)"' "$1" >"$1.actual"
    cat "$1.perf"
    paste "$1.expected" "$1.actual"
    cut -d' ' -f1 "$1.actual" | diff "$1.expected" - && (($(grep -cv null "$1.expected") == $2))
}

# assert_perf_samples FILE: `perf record` took 200 samples of spin.S, three quarters in long_loop.
assert_perf_samples() {
    local address boundary long_count=0 short_count=0
    boundary=$(nm "$LINUX_BUILD/linux/spin" | sed -n 's/ t short_loop$//p')
    while read -r address; do
        if ((0x$address >> 12 == 0x$boundary >> 12)); then
            ((0x$address < 0x$boundary ? ++long_count : ++short_count))
        fi
    done < <(perf script --force -i "$1.data" -F ip)
    echo "$long_count samples in long_loop and $short_count in short_loop"
    ((long_count >= 145 && long_count <= 150 && short_count >= 47 && short_count <= 51))
}

# assert_counts FILE INSTRUCTION_COUNT EVENT=RATE...: every result has exactly the model's counts.
assert_counts() {
    local pair
    assert_records "$1" "results | length > 0 and all(.counts | .instructions.value == $2 and .cycles.value == 3 * $2)" || return
    for pair in "${@:3}"; do
        assert_records "$1" "results | all(.counts[\$event].value == $2 * ${pair##*=})" --arg event "${pair%=*}" || return
    done
}

# format_rates RAW_EVENT...: prints EVENT=RATE for each event, as assert_counts takes them.
format_rates() {
    local event
    for event; do
        echo "$event=$(sim_rate "0x${event#r}")"
    done
}

# assert_profile FILE: the profile of split.s has three quarters of its samples in the first loop.
assert_profile() {
    # shellcheck disable=SC2016 # $total is jq's
    assert_records "$1" 'map(select(.type == "profile")) | length > 0 and all(.samples as $total | .event == "cycles"
        and $total >= 200 and (([.lines[] | select(.line == 3).samples] | add) / $total - 0.75 | fabs) < 0.08)'
}
