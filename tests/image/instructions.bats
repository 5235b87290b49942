#!/usr/bin/env bats
# The instruction table: on this machine, under the PMU model, from a USB drive and on a live machine.
# shellcheck disable=SC2016 # the $ names are jq's
load ../support/common
load ../support/boot
load ../support/live
load ../support/sim_rate

FORMS='def forms: map(select(.type == "instruction")); def form($n): forms[] | select(.form == $n);'

require_x86_host() {
    [[ $(uname -m) == x86_64 ]] || skip "the host is not x86-64"
}

# assert_port_columns CSV NAME=CONFIG...: one form's throughput has those counts, and no other port's.
assert_port_columns() {
    local expected=() pair
    for pair in "${@:2}"; do expected+=("${pair%=*}=$(sim_rate "${pair#*=}")"); done
    # No cell before the ports is quoted, except the form.
    run awk -F, '{ sub(/"[^"]*"/, "") } NR == 1 { split($0, names) } $7 == "throughput" {
        for (i = 16; names[i] != "asm"; i++) if ($i != "") printf "%s=%g ", names[i], $i }' "$1"
    [[ $output == "${expected[*]} " ]] || { echo "$output is not ${expected[*]}" && false; }
}

@test "every kind of form gets figures or a reason, in every format" {
    require_x86_host
    barecount instructions 'ADC r64,r64' div 'push r64' fsqrt 'cvtsi2sd xmm, *' hlt 'pfadd mm, mm' \
        'vpgatherdd ymm*' -o table.json
    assert_records table.json "$FORMS"' (forms | map(.index) == [range(length)]) and .[-1].failed == 0
        and .[0].planned == (forms | length)
        and (forms | all(if .status == "skipped" then .message else .throughput.value > 0 end))
        and (form("hlt") | .message | test("operating system"))
        and (form("pfadd mm, mm") | .message | test("lacks"))
        and (form("push r64") | .throughput.bound == "upper" and .latency == [])
        and (form("adc r64, r64") | .extension == "BASE" and (.latency | length == 6)
            and (.latency[] | select(.from == "op1" and .to == "flags") | .asm | test("cmov")))
        and (form("cvtsi2sd xmm, r64").latency[] | select(.from == "op2") | .bound == "upper")
        and (form("div r64").latency[0].bridges > 0)'

    run barecount report table.json
    assert_contains "$output" 'hlt  skipped: privileged, or needs operating system support'
    assert_contains "$output" 'Forms of AMD3DNOW are left out'
    assert_contains "$output" '<= is an upper bound'
    [[ $(awk 'length > 80' <<<"$output") == '' ]]
    barecount report table.json --format csv >table.csv
    [[ $(grep -c '"adc r64, r64",BASE' table.csv) == 7 ]]
}

@test "run accepts the code of each figure, and --show-code prints it as commands" {
    require_x86_host
    barecount instructions 'mul r64' 'sqrtsd xmm, m64' --show-code -o table.json 2>listing
    jq -r 'select(.latency) | .throughput, .latency[] | select(.asm | test("nop") | not) |
        "  barecount run -a \([.asm] | @sh) --init \([.init] | @sh)"' table.json >commands
    [[ $(wc -l <commands) -ge 9 && $(grep -vxFf listing commands) == '' ]]
    bash -e commands >ran
    [[ $(grep -c '^kernel' ran) == $(wc -l <commands) ]]
}

@test "a pattern that matches nothing, and options of other commands, are rejected" {
    run -2 barecount instructions --arch x86_64 --on qemu add vpadb
    assert_contains "$output" "no instruction matches 'vpadb'; did you mean 'vpaddb'?"
    run -2 barecount image instructions --arch x86_64 add -a nop -o x.efi
    assert_contains "$output" '-a has no meaning'
    run -2 barecount image instructions --arch x86_64 add --single -o x.efi
    assert_contains "$output" '--single does not apply'
    run -2 barecount image instructions --arch aarch64 -o x.efi
    assert_contains "$output" 'only x86-64'
}

@test "from a booted image, each of Intel's and AMD's ports has its own column" {
    barecount image instructions 'imul r64, r64' --format json --then shutdown -o table.efi
    boot_sim table.efi cpu=sapphirerapids
    barecount report serial.raw --format csv >intel.csv
    SIM_CPU=sapphirerapids assert_port_columns intel.csv uops=0x2c2 p0=0x1b2 p1=0x2b2 p2_3_10=0x4b2 \
        p4_9=0x10b2 p5_11=0x20b2 p6=0x40b2 p7_8=0x80b2
    boot_sim table.efi cpu=zen2
    barecount report serial.raw --format csv >amd.csv
    SIM_CPU=zen2 assert_port_columns amd.csv uops=0xc1 fp0=0x100 fp1=0x200 fp2=0x400 fp3=0x800 \
        load=0x129 store=0x229 load_store=0x429
    assert_records serial.jsl "$FORMS"' form("imul r64, r64") | .uops.source == "emulated"
        and ([.throughput, .latency[0, 1]] | all(.value == 3))'
}

@test "a live machine measures the table, skips unsupported forms, and counts the job's events" {
    barecount image --then prompt -o prompt.efi
    start_live_model tcp prompt.efi
    run_live_job instructions 'vpaddd ?mm, ?mm, ?mm' -e branches >table.json
    assert_records table.json "$FORMS"' .[-1].results == 5
        and form("vpaddd zmm, zmm, zmm").message == "this CPU lacks avx512f"
        and (form("vpaddd ymm, ymm, ymm") | .counts.branches.value == $branches and
            (.ports | keys == ["p0", "p1", "p2", "p3", "p4", "p5", "p6", "p7"]))' \
        --argjson branches "$(sim_rate 0xc4)"
    barecount report table.json --format csv | grep -v xmm | grep -v evex | grep -v zmm >table.csv
    assert_port_columns table.csv uops=0x2c2 p0=0x1a1 p1=0x2a1 p2=0x4a1 p3=0x8a1 p4=0x10a1 p5=0x20a1 \
        p6=0x40a1 p7=0x80a1
}

@test "an instruction table resumes after a power failure" {
    barecount image instructions 'set* ?8' --format json --then shutdown -o disk.img
    attach_usb_drive disk.img
    start_machine "${USB_DRIVE[@]}"
    wait_for_text '"index":1,'
    stop_machine
    boot_usb_drive disk.img
    assert_message 'resuming a run that was cut off'
    run barecount report disk.img -o table.json
    assert_records table.json "$FORMS"' (forms | map(.index) == [range(32)]) and .[-1].results == 32
        and (forms | map(select(.throughput | not).message) | length == 1
            and (.[0] | test("lost power")))'
}
