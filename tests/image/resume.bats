#!/usr/bin/env bats
# Resets and power failures: printed results are kept, the run resumes, and there is no reboot loop.
# shellcheck disable=SC2034 # boot.bash reads the settings
load ../support/common
load ../support/boot

RESET=$(select_by_arch 'mov dx, 0xcf9; mov al, 6; out dx, al; jmp .' 'mov w0, 0x84000000; add w0, w0, 9; hvc 0')
TRIPLE_FAULT=$(select_by_arch 'push 0; push 0; lidt [rsp]; ud2' "nop; $RESET") # Arm has none
NEXT_ENTRY='EFI Internal Shell'

build_disk_image() {
    barecount image --ring 0 --samples 3 --format json "$@" -o disk.img 2>/dev/null
}

# Allows any number of resets, until firmware starts its next boot entry.
boot_until_next_entry() {
    REBOOT_OPTIONS=()
    use_stock_firmware
    start_machine "$@"
    wait_for_text "$NEXT_ENTRY"
    stop_machine
}

# bats test_tags=both
@test "a triple fault and a reset each fail one result, and --then reboot ends after two runs" {
    build_disk_image -a nop -a "$TRIPLE_FAULT" -a 'nop; nop' -a "$RESET" -a 'nop; nop; nop' --then reboot
    attach_usb_drive disk.img
    boot_until_next_entry "${USB_DRIVE[@]}"
    assert_message 'resuming a run that was cut off after 3 of 5 results'
    assert_message 'not rebooting, as the previous run rebooted'
    assert_records serial.jsl 'map(select(.type == "machine").journal | [.first, .kept])
        == [[1, 0], [1, 1], [1, 3], [4, 0], [4, 1], [4, 3]]'
    # The boot that finishes shows the whole run.
    assert_records serial.jsl '.[-7:] | results | map(.index) == [range(5)]'

    for source in disk.img serial.raw; do
        barecount report $source --format json >report.jsl || (($? == 1))
        assert_records report.jsl 'map(.index // .type) == ([["machine", range(5), "end"] | ., .] | add)
            and (results | map(.status == "fault") == ([[false, true, false, true, false] | ., .] | add))
            and (results[1].message | test("reset or lost power"))'
    done
}

# bats test_tags=both
@test "a run is not resumed on another machine or with another plan" {
    build_disk_image -a nop -a "$RESET" --then shutdown
    local other=(-uuid 00000000-0000-0000-0000-000000000002)
    boot_usb_drive disk.img
    boot_usb_drive disk.img "${other[@]}"
    assert_records serial.jsl 'machine.journal.first == 2 and (results | length) == 1'
    echo '--samples 4' | run_mtool disk.img mcopy -o - ::barecount.cfg
    boot_usb_drive disk.img "${other[@]}"
    assert_records serial.jsl 'machine.journal.first == 3 and (results | length) == 1'
    boot_usb_drive disk.img "${other[@]}" -smp 2
    assert_message 'not resuming the run that was cut off'
    assert_records serial.jsl 'machine.journal.first == 4 and (results | length) == 1'
}

@test "with no volume, a kernel that resets the machine is skipped at the third boot" {
    barecount image --ring 0 --samples 3 --format json -a nop -a "$RESET" -a 'nop; nop' \
        --then shutdown -o x.efi 2>/dev/null
    REBOOT_OPTIONS=()
    boot_efi x.efi ''
    assert_records serial.jsl 'map(.index // .type) == ["machine", 0, "machine", 0, "machine", 0, 1, 2, "end"]
        and (results[-3:] | map(.status == "fault") == [false, true, false])'
}

@test "--then reboot ends after two runs on a read-only drive" {
    build_disk_image -a nop --then reboot
    attach_usb_drive disk.img,readonly=on
    boot_until_next_entry "${USB_DRIVE[@]}"
    assert_records serial.jsl 'map(select(.type == "end")) | length == 2'
}
