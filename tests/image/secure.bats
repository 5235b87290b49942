#!/usr/bin/env bats
# Secure Boot, on Debian's OVMF build that trusts a published test key.
# shellcheck disable=SC2034 # boot.bash reads the settings
load ../support/common
load ../support/boot

OVMF_CODE=$SECURE_OVMF_CODE OVMF_VARS=$SECURE_OVMF_VARS
MACHINE=$(select_by_arch q35,smm=on "$MACHINE")
KEYS=/usr/share/$(select_by_arch ovmf qemu-efi-aarch64)/PkKek-1-snakeoil
read -ra SMM <<<"$(select_by_arch '-global driver=cfi.pflash01,property=secure,value=on -global ICH9-LPC.disable_s3=1' '')"
PRIVILEGED=$(select_by_arch 'mov rax, cr0' 'mrs x0, sctlr_el1')

setup_file() {
    [[ ${BOOT_ARCH-} != aarch64 || -e $KEYS.key ]] || return 0
    export KEY=$BATS_FILE_TMPDIR/key.pem
    openssl pkey -in "$KEYS.key" -passin pass:snakeoil -out "$KEY"
}

# build_signed_image OUTPUT
build_signed_image() {
    barecount image -a "$PRIVILEGED" --ring 0 --samples 3 --format json --then shutdown \
        --sign "$KEY" "$KEYS.pem" -o "$1" 2>/dev/null
}

# bats test_tags=both
@test "a signed image runs its own code and built-in kernels, and rejects code from barecount.cfg" {
    build_signed_image disk.img
    boot_usb_drive disk.img "${SMM[@]}"
    # shellcheck disable=SC2016 # it is jq's variable
    assert_records serial.jsl 'results | map([.kernel, .counts.cycles.value != null]) == [[$code, true]]' \
        --arg code "$PRIVILEGED"

    echo latency/add | run_mtool disk.img mcopy -o - ::barecount.cfg
    boot_usb_drive disk.img "${SMM[@]}"
    assert_records serial.jsl 'results | map(.kernel) == ["latency/add"]'

    printf '\n--code AAAA\n' | run_mtool disk.img mcopy -o - ::barecount.cfg
    boot_usb_drive disk.img "${SMM[@]}"
    assert_message 'barecount.cfg:2: --code: with Secure Boot on, only the signed plan may give this option'
    [[ ! -s serial.jsl ]]
}

@test "load options cannot name a port to write to" {
    build_signed_image x.efi
    boot_efi x.efi '--serial io:0x2a0' "${SMM[@]}" -chardev file,id=port,path=port.raw \
        -device isa-serial,iobase=0x2a0,chardev=port
    assert_message 'load options:1: --serial: with Secure Boot on'
    [[ ! -s serial.jsl && ! -s port.raw ]]
}

@test "the signature covers the plan" {
    build_signed_image disk.img
    run_mtool disk.img mcopy ::EFI/BOOT/BOOTX64.EFI x.efi
    LC_ALL=C sed -i "s/--samples '3'/--samples '4'/" x.efi
    run_mtool disk.img mcopy -o x.efi ::EFI/BOOT/BOOTX64.EFI
    attach_usb_drive disk.img
    start_machine "${USB_DRIVE[@]}" "${SMM[@]}"
    wait_for_text 'Access Denied'
    stop_machine
    [[ ! -s serial.jsl ]]
}
