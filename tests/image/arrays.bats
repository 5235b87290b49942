#!/usr/bin/env bats
# Output arrays and --readings registers, in an image.
# shellcheck disable=SC2016 # the $ names are jq's
load ../support/common
load ../support/boot
load ../support/live
load ../support/arrays

# bats test_tags=both
@test "arrays reach the results file, the screen and a live line, and the examples run" {
    barecount image "$ARRAYS_KERNEL" "${ARRAY_EXAMPLES[@]}" -p loads=100 --samples 3 --then prompt -o disk.img
    attach_usb_drive disk.img
    start_live_machine tcp "${USB_DRIVE[@]}"
    run_live_job "$ARRAYS_KERNEL" --arch "${BOOT_ARCH-x86_64}" --samples 3 >live.json
    assert_kernel_arrays live.json 0
    stop_machine
    grep -qF '18446744073709551615, 9007199254740993' serial.txt
    grep -qF 'miss: 100 values in ticks, emulated' serial.txt
    barecount report disk.img --format json >saved.json
    assert_kernel_arrays saved.json 0
    assert_example_arrays saved.json 1 100
}

# bats test_tags=both
@test "counts are exact in appended readings, and with readings in registers" {
    local set_up check busy flags
    set_up=$(select_by_arch 'mov eax, 1; mov ecx, 2; mov edx, 4; stc' 'mov x15, 1; mov x16, 2; mov x17, 4; cmp x15, 1')
    # It faults unless the scratch registers and the carry flag have their values from the set-up.
    check=$(select_by_arch 'jnc 1f; lea rsi, [rax + rcx * 2]; lea rsi, [rsi + rdx * 4]; cmp esi, 21; je 2f; 1: ud2; 2: stc' \
        'b.cc 1f; add x0, x15, x16, lsl 1; add x0, x0, x17, lsl 2; cmp x0, 21; b.eq 2f; 1: udf 0; 2: nop')
    # On x86-64 this leaves only vector registers, and on AArch64 none for the loop's counter.
    busy=$(select_by_arch 'lea rbx, [r8 + r9]; lea r10, [r11 + r12]; lea r13, [r15]' \
        'add x19, x20, x21; add x22, x23, x24; add x25, x26, x27')
    flags=$(select_by_arch 'setz bl' 'cset x2, eq')
    barecount run --on qemu --arch "${BOOT_ARCH-x86_64}" --readings registers --samples 3 --format json \
        "$ARRAYS_KERNEL" -a "bc_init; $set_up; bc_body; $check" -a "$busy" -a "$flags" \
        -a "bc_init; $set_up; bc_body; bc_pause; nop; nop; bc_resume; $check" -a 'bc_single; nop; bc_pause; nop' >out.json
    assert_kernel_arrays out.json 0
    assert_records out.json 'results[0].arrays.retired | .source == "emulated" and
        (.values | .[2] - .[1] == .[1] + 3)'
    assert_records out.json 'results[1:] | all(.readings == "registers") and
        (map(.counts.instructions.value)[:4] == [6, 3, 1, 6]) and .[4].counts.instructions.value != null'
}
