#!/usr/bin/env bats
# Repeated power failures while results are being saved.
# shellcheck disable=SC2034 # boot.bash reads the settings
load ../support/common
load ../support/boot

USE_FLASH=false

# Every record that the last boot printed is in a file of the same run.
assert_printed_records_saved() {
    local first file files
    first=$(jq -s '.[0].journal.first // 1' serial.jsl)
    mapfile -t files < <(run_mtool disk.img mdir -b '::barecnt/run*.jsl' | tail -n "+$first")
    # A file may end in half a line.
    for file in "${files[@]}"; do run_mtool disk.img mtype "$file" && echo; done >saved.jsl
    ! grep -avxFf saved.jsl serial.jsl
}

# The index of the first result that the next boot will measure, past the one that it abandons.
get_next_index() {
    extract_records saved.jsl | jq -s '[(.[-1].index // -1) + 2, 99] | min'
}

# `make soak` sets POWER_CUTS to 50.
@test "power failures lose no printed result, and the drive always boots again" {
    # These fault at once, so most of the time goes into saving.
    local kernels=() cut
    for n in {1..100}; do kernels+=(-a "ud2; add rax, $n"); done
    barecount image "${kernels[@]}" --format json --then shutdown -o disk.img 2>/dev/null
    attach_usb_drive disk.img
    : >saved.jsl
    RANDOM=50
    for ((cut = 1; cut <= ${POWER_CUTS:-10}; cut++)); do
        start_machine "${USB_DRIVE[@]}"
        # Most cuts fall among the results, and the rest while the file is being created.
        if ((cut % 5)); then
            wait_for_text "\"index\":$(get_next_index),"
            sleep "0.$(printf %03d $((RANDOM % 30)))"
        else
            wait_for_text 'BdsDxe: starting'
            sleep "0.$(printf %03d $((RANDOM % 200)))"
        fi
        stop_machine
        assert_printed_records_saved
    done
    boot_machine "${USB_DRIVE[@]}"
    assert_records serial.jsl '(results | map(.index)) == [range(100)] and .[-1].type == "end"'
    assert_printed_records_saved
    barecount report disk.img --format json >report.jsl || (($? == 1))
    assert_records report.jsl '(results | map(.index)) == [(.[] | select(.type == "machine")) | range(100)]'
}
