#!/usr/bin/env bats
# A disk image from `image`: which files a boot writes, reads and leaves unchanged.
load ../support/common
load ../support/boot

use_stock_firmware

# build_disk_image [OPTION...]: writes disk.img, with one quick kernel plus any that the options
# name.
build_disk_image() {
    barecount image -a nop --samples 3 --then shutdown "$@" -o disk.img 2>/dev/null
}

# assert_serial_run COUNT: the serial port's records are a complete run of COUNT results.
assert_serial_run() {
    assert_records serial.jsl "map(.type) == [\"machine\"] + [range($1) | \"result\"] + [\"end\"]"
}

# bats test_tags=both
@test "each boot from USB saves a new file, report shows them all, and no other disk changes" {
    build_disk_image
    cp disk.img other.img # marked too, and on a bus that firmware finds first
    sha256sum other.img >sum
    local other=(-drive "if=none,id=other,format=raw,file=other.img" -device "$(select_by_arch ide-hd virtio-blk-pci),drive=other")
    boot_usb_drive disk.img "${other[@]}"
    assert_message 'results are saved in \barecnt\run00001.jsl'
    [[ ! -s serial.jsl ]]
    [[ $(grep -c '^nop ' serial.txt) == 1 ]]
    sed -n '/^BdsDxe: starting/,$p' serial.txt | tail -n +2 | awk 'length > 80 { print; exit 1 }'

    run_mtool disk.img mren ::barecnt/run00001.jsl ::barecnt/RUN00041.JSL
    boot_usb_drive disk.img "${other[@]}"
    assert_message run00042.jsl
    barecount report disk.img --format json >both.jsl
    assert_records both.jsl 'map(.type) == ["machine", "result", "end", "machine", "result", "end"]'
    [[ $(barecount report disk.img | grep -c '^nop ') == 2 ]]
    sha256sum -c sum
}

# bats test_tags=both
@test "an unmarked volume stays byte-identical, and is written only with --save" {
    build_disk_image
    run_mtool disk.img mdeltree ::barecnt
    sha256sum disk.img >sum
    boot_usb_drive disk.img
    sha256sum -c sum
    assert_message 'results are not saved: the boot volume has no \barecnt\barecnt.txt'
    assert_serial_run 1
    [[ $(grep -c '^nop ' serial.txt) == 1 ]]

    echo --save | run_mtool disk.img mcopy -o - ::barecount.cfg
    boot_usb_drive disk.img
    [[ $(run_mtool disk.img mdir -b ::barecnt) == ::/barecnt/run00001.jsl ]]
}

# bats test_tags=both
@test "a read-only drive prevents saving, but not the run" {
    build_disk_image
    boot_usb_drive disk.img,readonly=on
    assert_message 'results are not saved: \barecnt\run00001.jsl: the volume is read-only'
    assert_serial_run 1
}

@test "a drive that fills up keeps its saved results, and the serial port gets the complete run" {
    local kernels=() free
    for n in {1..29}; do kernels+=(-a "add rax, $n"); done
    build_disk_image "${kernels[@]}"
    free=$(run_mtool disk.img mdir :: | sed -n 's/bytes free//p' | tr -d ' ')
    truncate -s $((free - 8192)) filler
    run_mtool disk.img mcopy filler ::
    boot_usb_drive disk.img
    assert_message 'no more results are saved: \barecnt\run00001.jsl: the volume is full'
    assert_serial_run 30
    run_mtool disk.img mtype ::barecnt/run00001.jsl >saved.jsl
    assert_records saved.jsl 'results | length | . > 0 and . < 30'
    cmp -n "$(stat -c %s saved.jsl)" saved.jsl serial.jsl

    # With no space to record progress, the run cannot be resumed, so no kernel is marked as
    # faulting.
    boot_usb_drive disk.img
    assert_message 'results are not saved'
    assert_serial_run 30
    assert_records serial.jsl 'results | all(.status != "fault")'
    run ! run_mtool disk.img mtype ::barecnt/run00002.jsl
}

@test "write errors on the drive prevent saving, but not the run" {
    build_disk_image
    printf '[inject-error]\nevent = "write_aio"\niotype = "write"\nerrno = "5"\n' >faults
    # On USB the firmware would retry for 20 s.
    boot_machine -drive if=none,id=disk,format=raw,werror=report,file=blkdebug:faults:disk.img \
        -device virtio-blk-pci,drive=disk,bootindex=0
    assert_message 'results are not saved'
    assert_message 'the device reports an error'
    assert_serial_run 1
}

@test "barecount.cfg as Notepad saves it replaces the kernels and events, and can name a file" {
    build_disk_image -e branches
    printf '\xef\xbb\xbf--FORMAT Json\r\n' | run_mtool disk.img mcopy - ::barecnt/More.txt
    printf '\xef\xbb\xbf# café\r\n\r\n LATENCY/IMUL\r\n-e branch-misses\r\n@barecnt\\more.txt' |
        iconv -f UTF-8 -t UTF-16LE | run_mtool disk.img mcopy -o - ::barecount.cfg
    boot_usb_drive disk.img
    assert_records serial.jsl 'results | map(.kernel) == ["latency/imul"]
        and (.[0].counts | has("branch-misses") and (has("branches") | not))'
    run_mtool disk.img mtype ::barecnt/run00001.jsl | cmp - serial.jsl
}

@test "an invalid option is reported with file, line and cause, changes nothing, and --then still applies" {
    build_disk_image --then wait
    printf '# mine\r\n\r\n--sampels 5\r\n--then shutdown\r\n' |
        run_mtool disk.img mcopy - ::barecount.cfg.txt
    sha256sum disk.img >sum
    boot_usb_drive disk.img -serial file:screen.raw
    strip_escapes screen.raw >screen.txt
    for capture in serial.txt screen.txt; do
        assert_message 'barecount.cfg.txt:3: there is no option --sampels; did you mean --samples?' $capture
        [[ $(grep -c 'nothing was measured' $capture) == 1 ]]
    done
    [[ ! -s serial.jsl ]]
    sha256sum -c sum
}

@test "running out of memory is reported, and --then still applies" {
    build_disk_image
    head -c 50M /dev/zero | tr '\0' '#' | run_mtool disk.img mcopy -o - ::barecount.cfg
    boot_machine -m 128 -drive if=virtio,format=raw,file=disk.img
    assert_message 'out of memory'
}

# bats test_tags=both
@test "one disk image boots on both architectures, and skips code for the other" {
    require_aarch64
    command barecount image --arch "$(select_by_arch aarch64 x86_64)" -a nop latency/add --samples 3 \
        --format json --then shutdown -o disk.img 2>/dev/null
    boot_usb_drive disk.img
    assert_records serial.jsl "machine.cpu.arch == \"$(select_by_arch x86_64 aarch64)\"
        and (results[0] | .status == \"skipped\" and .message == \"the kernel is code for $(select_by_arch aarch64 x86_64)\")"
    assert_records serial.jsl 'results[1] | .kernel == "latency/add" and .counts.cycles.value != null'
}
