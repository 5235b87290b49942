#!/usr/bin/env bats
# The image on different machines: serial ports, displays and boot methods.
# shellcheck disable=SC2034 # boot.bash reads the settings
load ../support/common
load ../support/boot

USE_FLASH=false

setup_file() {
    [[ ${BOOT_ARCH-} != aarch64 ]] || grep -q aarch64 "$ROOT/build/arches" || return 0
    export EFI=$BATS_FILE_TMPDIR/x.efi
    barecount image -a nop --samples 3 --then shutdown -o "$EFI" 2>/dev/null
}

# add_serial_port NAME DEVICE: adds to DEVICES a serial device whose output goes to NAME.raw.
add_serial_port() {
    DEVICES+=(-chardev "file,id=$1,path=$1.raw" -device "$2,chardev=$1")
}

# assert_port_output NAME RECORD_COUNT ROW_COUNT: the port received that many records and table
# rows.
assert_port_output() {
    local actual
    actual="$(extract_records "$1.raw" | wc -l) $(strip_escapes "$1.raw" | grep -ac '^nop ' || true)"
    [[ $actual == "$2 $3" ]] || { echo "$1 got $actual:" && strip_escapes "$1.raw" && return 1; }
}

# add_acpi_table SIGNATURE HEX: adds to DEVICES a table with that body.
add_acpi_table() {
    tr -d ' ' <<<"$2" | basenc -d --base16 >"$1.bin"
    DEVICES+=(-acpitable "sig=$1,rev=2,data=$1.bin")
}

# bats test_tags=both
@test "the machine record names the board, firmware and memory, with no serial number or UUID" {
    boot_efi "$EFI" '--format json' -uuid 5ec4e700-1111-2222-3333-444455556666 \
        -smbios type=0,vendor=Firm,version=F.12,date=01/02/2024 \
        -smbios 'type=1,manufacturer=To Be Filled By O.E.M.,product=Box,serial=SECRET' \
        -smbios type=2,manufacturer=Acme,product=Z790,serial=SECRET,asset=SECRET \
        -smbios type=17,manufacturer=Chips,part=M323R,speed=4800,serial=SECRET,asset=SECRET
    assert_records serial.jsl 'machine.board | del(.memory) == {vendor: "Acme", name: "Z790", system: "Box",
        firmware_vendor: "Firm", firmware: "F.12", firmware_date: "01/02/2024"}'
    assert_records serial.jsl 'machine.board.memory | map([.size, .part, .mts]) == [[536870912, "M323R", 4800]]'
    run ! grep -i 'secret\|5ec4e7\|00e7c45e' serial.txt
    assert_port_output serial 3 0
    run ! grep 'not saved' serial.txt
}

@test "--serial picks a port and speed, and firmware's other terminal still gets the table" {
    add_serial_port com2 isa-serial,index=1
    boot_efi "$EFI" '--format json --serial COM2,4800' "${DEVICES[@]}" \
        -trace serial_update_parameters -D trace
    assert_port_output com2 3 0
    assert_port_output serial 0 1
    grep -q "baudrate=4800 parity='N' data=8 stop=1" trace
}

@test "the port is found at COM4" {
    COM1=()
    add_serial_port com4 isa-serial,index=3
    boot_efi "$EFI" '' "${DEVICES[@]}"
    assert_port_output com4 3 1
}

@test "the port is found on PCI" {
    COM1=()
    add_serial_port card pci-serial
    boot_efi "$EFI" '' "${DEVICES[@]}"
    assert_port_output card 3 1
}

@test "ACPI's SPCR names the port before any other, and DBG2 can name one" {
    add_serial_port redirected isa-serial,iobase=0x2a0
    add_serial_port debug isa-serial,iobase=0x2b0
    add_acpi_table SPCR "00000000 01080001A002000000000000 000000000000 04 000100 0000$(printf %032d 0)"
    add_acpi_table DBG2 "2C000000 01000000 00 2200 01 0000000000000000 0080 0000 0000 1600 0000
        01080001B002000000000000"
    boot_efi "$EFI" '--format json' "${DEVICES[@]}" -trace serial_update_parameters -D trace
    assert_port_output redirected 3 0
    assert_port_output serial 0 1
    grep -q baudrate=19200 trace
    boot_efi "$EFI" '--format json --serial dbg2' "${DEVICES[@]}"
    assert_port_output debug 3 0
}

# bats test_tags=both
@test "a serial address in RAM is not written to, and the default port reports the error" {
    local port
    port=$(select_by_arch mmio32:0x1000000 pl011:0x41000000)
    boot_efi "$EFI" "--serial $port"
    assert_message "--serial $port: no such UART was detected"
    assert_port_output serial 3 1
}

@test "a serial port that blocks times out" {
    mkfifo stuck.in stuck.out
    exec 8<>stuck.out
    dd if=/dev/zero of=stuck.out bs=4096 oflag=nonblock 2>/dev/null || true # until it is full
    boot_efi "$EFI" '--serial io:0x2a0' -chardev pipe,id=stuck,path=stuck \
        -device isa-serial,iobase=0x2a0,chardev=stuck
    exec 8<&-
    assert_port_output serial 0 1
    assert_message 'a write to the serial port timed out'
}

@test "with no serial port, display or keyboard the results are still saved" {
    COM1=()
    MACHINE=q35,i8042=off
    barecount image -a nop --samples 3 --then shutdown -o disk.img 2>/dev/null
    boot_usb_drive disk.img
    barecount report disk.img | grep '^nop '
}

# count_text_rows PPM: counts the non-blank text rows of a screen dump: 19 pixels each, below a
# margin of one.
count_text_rows() {
    local width height
    { read -r && read -r width height; } <"$1"
    tail -c $((width * height * 3)) "$1" | od -An -v -tx8 -w$((width * 3)) |
        awk '/[1-9a-f]/ { lit[int((NR - 2) / 19)] = 1 } END { print length(lit) }'
}

@test "the display gets each line once, and they stay until Q is pressed" {
    mkfifo monitor.in
    : >monitor.out
    start_machine -kernel "$EFI" -append '--then wait' -device VGA,xres=640,yres=480 \
        -monitor pipe:monitor
    wait_for_text 'press Q'
    echo $'sendkey ret\nscreendump screen.ppm\nsendkey q' >monitor.in
    wait_for_text 'BdsDxe: '
    stop_machine
    # The first start-up steps have scrolled off its 25 rows, of which the cursor has the last.
    (($(count_text_rows screen.ppm) == $(sed '/^{/d; /press Q/q' serial.txt | tail -n 24 | grep -c .)))
}

@test "the five-minute watchdog is cancelled" {
    barecount image -a nop --samples 3 -o disk.img 2>/dev/null
    mkfifo monitor.in
    : >monitor.out
    start_machine -icount shift=7,sleep=off -rtc base=2020-01-01T00:00:00,clock=vm \
        -monitor pipe:monitor -drive if=virtio,format=raw,file=disk.img
    wait_for_text 'press Q'
    until grep -Eq '"tm_min": ([6-9]|[0-9]{2})' monitor.out; do
        kill -0 "$QEMU_PID"
        echo 'qom-get /machine rtc-time' 1<>monitor.in
        sleep 0.2
    done
}

@test "under the PMU model the table and the records are each printed once" {
    boot_sim "$EFI" cpu=skylake
    assert_port_output serial 3 1
    assert_records serial.jsl 'results[0].counts.instructions.value == 1'
}

# bats test_tags=both
@test "PXE starts the bare program" {
    use_stock_firmware
    cp "$EFI" x.efi
    boot_machine -netdev user,id=n,restrict=on,ipv6=off,tftp=.,bootfile=x.efi \
        -device virtio-net-pci,netdev=n,romfile=,bootindex=0
    assert_message 'results are not saved: the image was not started from a disk'
    assert_port_output serial 3 1
}

@test "HTTP boots a disk image, and nothing is saved on its RAM disk" {
    use_stock_firmware
    barecount image -a nop --samples 3 --then shutdown -o disk.img 2>/dev/null
    # QEMU runs this for each connection, on its standard input and output.
    cat >serve <<'END'
read -r method _
while read -r line && ((${#line} > 1)); do :; done
printf 'HTTP/1.1 200 OK\r\nContent-Length: %d\r\nContent-Type: application/vnd.efi-img\r\n\r\n' \
    "$(stat -c %s small.img)"
[[ $method == HEAD ]] && exec bash serve
exec cat small.img
END
    # The same files on a smaller volume, as an emulated network is slow.
    mkdir files
    run_mtool disk.img mcopy -s '::*' files
    mformat -C -i small.img -T $(($(du -sk files | cut -f1) * 2 + 512)) -h 1 -s 32 ::
    mcopy -s -i small.img files/* ::
    local network=user,id=n,restrict=on,ipv6=off,bootfile=http://10.0.2.100/disk.img
    boot_machine -netdev "$network,guestfwd=tcp:10.0.2.100:80-cmd:bash serve" \
        -fw_cfg name=opt/org.tianocore/IPv4PXESupport,string=n \
        -fw_cfg name=opt/org.tianocore/IPv6PXESupport,string=n \
        -device virtio-net-pci,netdev=n,romfile=,bootindex=0
    assert_message 'results are not saved: the boot volume is a RAM disk'
    assert_port_output serial 3 1
}

@test "the UEFI shell passes arguments, and gets a status and its console back" {
    use_stock_firmware
    barecount image -a nop --samples 3 --then exit -o disk.img 2>/dev/null
    run_mtool disk.img mmove ::EFI/BOOT/BOOTX64.EFI ::count.efi
    printf '%s\r\n' 'fs0:' 'count latency/imul -e "branches, branch-misses" --format json' \
        'echo first %lasterror%' 'count.efi latency/imull' 'echo second %lasterror%' \
        'count --serial none' 'count --then reboot --serial none' \
        'count --then reboot --format csv' | run_mtool disk.img mcopy - ::startup.nsh
    run_mtool disk.img mcopy - ::barecnt/rebooted </dev/null
    attach_usb_drive disk.img
    start_machine -icount shift=7,sleep=off "${USB_DRIVE[@]}" # which skips the shell's countdown
    wait_for_text 'press Q'
    stop_machine
    assert_message 'not rebooting: the firmware keeps starting this image'
    assert_records serial.jsl 'results | map([.kernel, (.counts | has("branch-misses"))]) == [["latency/imul", true]]'
    grep -x 'first 0x0' serial.txt
    grep -x 'second 0x15' serial.txt
    assert_message 'load options:1:'
    assert_port_output serial 3 0
    run_mtool disk.img mtype ::barecnt/run00002.jsl | grep -q '"kernel":"nop"'
}
