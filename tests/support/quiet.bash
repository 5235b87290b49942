# Shared by the tests of machine controls, faults and buffers. Load it after `boot`.

# run_sim_job "SIM OPTIONS" [ARGUMENT...] [-- QEMU OPTION...]: boots a job under the PMU model. The
# job must restore the machine's state, and never count with interrupts enabled.
run_sim_job() {
    local model=$1 job=()
    shift
    while (($#)) && [[ $1 != -- ]]; do
        job+=("$1")
        shift
    done
    barecount image --format json --then shutdown "${job[@]}" -o job.efi 2>image.log || { cat image.log && return 1; }
    write_rom "$ROOT"/build/firmware/x86_64-{vars,code}.fd
    timeout 1800 qemu-system-x86_64 -nodefaults -display none -no-reboot -machine q35 -accel tcg \
        -cpu max -icount shift=7,sleep=off -m 256 -bios rom.fd \
        -serial file:serial.raw -kernel "$ROOT/build/sim.efi" -append "$model" -initrd job.efi \
        "${@:2}" </dev/null
    strip_escapes serial.raw >serial.txt
    extract_records serial.raw >serial.jsl
    [[ $(grep -a '^sim: ' serial.txt | grep -av '^sim: wrmsr') == 'sim: restored' ]] && return
    grep -av '^{' serial.txt | tail -n 30
    return 1
}

# assert_all_results FILTER: there is a result, and the jq filter is true of every result.
assert_all_results() {
    assert_records serial.jsl "results | length > 0 and all($1)"
}

# assert_result INDEX FILTER: the jq filter is true of the result with that index.
assert_result() {
    assert_records serial.jsl "results[$1] | $2" >/dev/null && return
    echo "false filter: $2"
    jq -cs "map(select(.type == \"result\"))[$1]" serial.jsl
    return 1
}

# assert_state OBJECT: the machine record's state has these members.
assert_state() {
    assert_records serial.jsl "machine.state | . + $1 == ."
}

export REFERENCE='imul rax, rax; add rbx, rcx'
export EXACT='.status == "ok" and (.counts.instructions | [.value, .min, .max] == [2, 2, 2])
    and .counts.cycles.value == 6'
