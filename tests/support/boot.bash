# Boots images in QEMU with no network, display or keyboard. Load it after `common`.
#
# A test's directory is one machine: its firmware variables persist across boots in vars.fd. Each
# boot writes the COM1 output to serial.raw, its plain text to serial.txt, and the complete
# records among them in serial.jsl.
#
# tests/run boots the tests that have the tag `both` a second time, with BOOT_ARCH=aarch64.
# shellcheck disable=SC2034 # the tests read the SECURE_ paths

# The firmware lacks the network and the UEFI shell, and so boots faster; see mk/tests.mk.
OVMF_CODE=$ROOT/build/firmware/${BOOT_ARCH-x86_64}-code.fd
OVMF_VARS=$ROOT/build/firmware/${BOOT_ARCH-x86_64}-vars.fd
SECURE_OVMF_CODE=/usr/share/OVMF/OVMF_CODE_4M.snakeoil.fd
SECURE_OVMF_VARS=/usr/share/OVMF/OVMF_VARS_4M.snakeoil.fd
# As a ROM the firmware boots in half the time, but it then keeps its variables in a file on any disk.
# This matters only for a machine that has a disk or Secure Boot.
USE_FLASH=true
MACHINE=q35
COM1=(-serial file:serial.raw)
REBOOT_OPTIONS=(-no-reboot) # a reset ends QEMU
BOOT_TIMEOUT_SECONDS=180
export MTOOLS_SKIP_CHECK=1

# select_by_arch X86_64 AARCH64: prints the argument for the architecture under test.
select_by_arch() {
    if [[ ${BOOT_ARCH-} == aarch64 ]]; then echo "$2"; else echo "$1"; fi
}

CPU_MODEL=$(select_by_arch max neoverse-n1)
if [[ ${BOOT_ARCH-} == aarch64 ]]; then
    SECURE_OVMF_CODE=/usr/share/AAVMF/AAVMF_CODE.snakeoil.fd
    SECURE_OVMF_VARS=/usr/share/AAVMF/AAVMF_VARS.snakeoil.fd
    MACHINE=virt,gic-version=3
    barecount() {
        if [[ $1 == image ]]; then set -- "$@" --arch aarch64; fi
        command barecount "$@"
    }
fi

# Selects the firmware as the system ships it.
use_stock_firmware() {
    OVMF_VARS=$(readlink "$ROOT/build/firmware/${BOOT_ARCH-x86_64}-vars.fd")
    OVMF_CODE=${OVMF_VARS/VARS/CODE}
}

# start_machine [QEMU OPTION...]: starts QEMU in the background, and sets QEMU_PID.
start_machine() {
    local firmware=(-bios rom.fd)
    if $USE_FLASH && [[ $* == *-drive* || $OVMF_CODE == "$SECURE_OVMF_CODE" ]]; then
        [[ -e vars.fd ]] || cp "$OVMF_VARS" vars.fd
        firmware=(-drive "if=pflash,format=raw,readonly=on,file=$OVMF_CODE"
            -drive "if=pflash,format=raw,file=vars.fd")
    elif [[ ${BOOT_ARCH-} == aarch64 ]]; then
        firmware=(-bios "$OVMF_CODE")
    else
        write_rom "$OVMF_VARS" "$OVMF_CODE"
    fi
    : >serial.raw
    rm -f qemu.pid
    timeout -k 5 "$BOOT_TIMEOUT_SECONDS" "qemu-system-${BOOT_ARCH-x86_64}" -nodefaults -no-user-config -display none \
        -machine "$MACHINE" -accel tcg -cpu "$CPU_MODEL" -m 512 -pidfile qemu.pid \
        -boot menu=on,splash-time=0 "${firmware[@]}" "${REBOOT_OPTIONS[@]}" "${COM1[@]}" "$@" </dev/null 3>&- &
    QEMU_PID=$!
}

# strip_escapes FILE: prints a serial capture without carriage returns and escape sequences.
strip_escapes() {
    LC_ALL=C sed 's/\x1b\[[0-9;=?]*[A-Za-z]//g; s/\r//g' "$1"
}

# extract_records FILE: prints the complete records of a serial capture.
extract_records() {
    strip_escapes "$1" | grep -a '^{"type":.*,"crc":"[0-9a-f]*"}$' || true
}

# Waits until the machine has shut down or reset.
wait_for_exit() {
    local status=0
    wait "$QEMU_PID" || status=$?
    QEMU_PID=
    strip_escapes serial.raw >serial.txt
    extract_records serial.raw >serial.jsl
    return "$status"
}

# Kills QEMU, which simulates a power failure.
stop_machine() {
    [[ -n ${QEMU_PID-} ]] || return 0
    if [[ -s qemu.pid ]]; then kill -KILL "$(<qemu.pid)"; else kill "$QEMU_PID"; fi 2>/dev/null || true
    wait_for_exit 2>/dev/null || true
}

teardown() {
    stop_machine
}

# wait_for_text TEXT: waits until a line on COM1 contains TEXT.
wait_for_text() {
    grep -aqF -- "$1" < <(exec tail -c +1 -f -s 0.1 --pid "$QEMU_PID" serial.raw 3>&-) && return
    printf 'expected "%s" in:\n%s\n' "$1" "$(strip_escapes serial.raw)"
    return 1
}

# boot_machine [QEMU OPTION...]: runs the machine until it shuts down or resets.
boot_machine() {
    start_machine "$@"
    wait_for_exit || { echo "QEMU failed or timed out after:" && tail -n 30 serial.txt && return 1; }
}

# attach_usb_drive X.img[,DRIVE OPTION...]: sets USB_DRIVE to the QEMU options that boot the image
# from xHCI USB storage.
attach_usb_drive() {
    USB_DRIVE=(-device qemu-xhci -drive "if=none,id=usb,format=raw,file=$1"
        -device "usb-storage,drive=usb,bootindex=0")
}

# boot_usb_drive X.img [QEMU OPTION...]
boot_usb_drive() {
    attach_usb_drive "$1"
    boot_machine "${USB_DRIVE[@]}" "${@:2}"
}

# boot_efi X.efi LOAD-OPTIONS [QEMU OPTION...]: boots the program with no disk.
boot_efi() {
    boot_machine -kernel "$1" -append "$2" "${@:3}"
}

# boot_sim X.efi SIM-OPTIONS [QEMU OPTION...]: boots it under the PMU model, as in "cpu=skylake".
boot_sim() {
    boot_machine -icount shift=7,sleep=off -kernel "$ROOT/build/sim.efi" -append "$2" -initrd "$1" "${@:3}"
}

# run_mtool X.img TOOL [ARGUMENT...]: runs mcopy, mtype, mdir and so on, with the image's volume as
# "::".
run_mtool() {
    "$2" -i "$1@@1M" "${@:3}"
}

# print_messages [FILE]: prints the image's messages as one line, undoing any wrapping.
print_messages() {
    sed -n 's/^barecount: //p' "${1-serial.txt}" | tr '\n' ' '
}

# assert_message SUBSTRING [FILE]: one of the image's messages contains SUBSTRING.
assert_message() {
    assert_contains "$(print_messages "${2-serial.txt}")" "$1"
}

# assert_faults FILE CASES: result 2N of FILE has the fault that line N of CASES describes, as
# "kernel|start of the fault's name|offset|address". The last two fields are optional.
assert_faults() {
    jq -cs --arg cases "$2" 'map(select(.type == "result")) as $results
        | $cases | split("\n") | to_entries[] | (.value | split("|")) as [$code, $name, $offset, $address]
        | $results[2 * .key] | select((.status == "fault" and (.fault.name | startswith($name))
            and ($offset == null or .fault.offset == ($offset | tonumber))
            and ($address == null or .fault.address == $address)) | not)
        | {kernel, message}' "$1" | tee mismatches
    [[ ! -s mismatches ]]
}
