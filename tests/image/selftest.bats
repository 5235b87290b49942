#!/usr/bin/env bats
# `selftest`: its verdict and its diagnostics. tests/unit/bench/test_selftest.c has each cause of a verdict.
# shellcheck disable=SC2034 # boot.bash reads the settings
load ../support/common
load ../support/boot

USE_FLASH=false

# select_record TYPE: writes the one record of that type in out.jsl to TYPE.json.
select_record() {
    jq -c --arg type "$1" 'select(.type == $type)' out.jsl >"$1.json"
    assert_records "$1.json" 'length == 1'
}

# bats test_tags=both
@test "an image prints its start-up steps, ends with one verdict, and saves one file with no serial number" {
    CPU_MODEL=max
    barecount image selftest --samples 3 --sve off --then shutdown -o disk.img 2>/dev/null
    boot_usb_drive disk.img -uuid 5ec4e700-1111-2222-3333-444455556666 -smbios type=1,serial=SECRET
    [[ $(sed -n 's/^starting: \([a-z]*\).*/\1/p' serial.txt | xargs) == \
        'probing enabling finding claiming finding listing checking saving' ]]
    [[ $(grep -c '^selftest: ' serial.txt) == 1 && $(run_mtool disk.img mdir -b ::barecnt | grep -c run) == 1 ]]
    run -0 barecount report disk.img
    [[ ${lines[-1]} == 'selftest: inconclusive ('* ]]

    barecount report disk.img --format json >out.jsl
    run ! grep -i 'secret\|5ec4e7\|00e7c45e' out.jsl
    select_record firmware
    assert_records firmware.json '.[0] | .vendor != "" and (.acpi | map(.signature) | contains(["FACP", "APIC"]))
        and .memory_map.free > 400e6 and (.serial_ports | map(select(.in_use)) | length == 1)'
    select_record diagnostics
    if [[ ${BOOT_ARCH-} == aarch64 ]]; then
        assert_records diagnostics.json '.[0] | .id_registers.MIDR_EL1 == "0xf0510" and .gic.timer_interrupt == 27
            and (.pmu_as_found | has("PMCR_EL0") and has("counter 5")) and (.counter_checks | length == 7)'
        assert_records out.jsl 'machine | .state.vector_state == "neon" and (.cpu.features | all(test("^s[vm]e") | not))'
    else
        assert_records diagnostics.json '.[0] | (.cpuid["0x0.0"] | endswith(" 68747541 444d4163 69746e65")) and .pmu.absence != null'
    fi
}

@test "a dead counter fails the verdict, and the file has its counts and its registers" {
    run -1 barecount run selftest --samples 3 --on qemu:skylake,dead=1 -o out.jsl
    [[ $output != *starting:* ]]
    assert_records out.jsl 'results | all(.counts.instructions.samples | length >= 3)'
    select_record selftest
    assert_records selftest.json '.[0] | .verdict == "fail" and .failures == ["cpu 0, counter 1: dead: the counter does not count"]'
    select_record diagnostics
    assert_records diagnostics.json '.[0] | (.pmu_as_found["fixed counter 0"] | keys == ["control", "value"])
        and (.counter_checks | INDEX(.counter) | .["counter 0"].counts[0].value == 1
            and (.["counter 1"].counts[0].samples | length > 0 and all(. == 0)))'
}
