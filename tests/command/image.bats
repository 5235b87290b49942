#!/usr/bin/env bats
# `barecount image`: what it writes, and what it refuses to overwrite.
load ../support/common

PATH=$PATH:/usr/sbin

# boot_usb_drive IMG: boots it in plain QEMU as USB storage, and prints the serial output.
boot_usb_drive() {
    cp /usr/share/OVMF/OVMF_VARS_4M.fd vars.fd
    timeout 200 qemu-system-x86_64 -nodefaults -nic none -display none -no-reboot \
        -machine q35 -cpu max -m 512 -serial file:/dev/stdout \
        -drive if=pflash,format=raw,readonly=on,file=/usr/share/OVMF/OVMF_CODE_4M.fd \
        -drive if=pflash,format=raw,file=vars.fd -device qemu-xhci \
        -drive "if=none,id=usb,format=raw,file=$1" -device usb-storage,drive=usb </dev/null | cat
}

# assert_not_overwritten OUTPUT FILE MESSAGE: `image` fails with MESSAGE, and FILE is unchanged.
assert_not_overwritten() {
    cp "$2" before
    run -2 barecount image -a nop -o "$1"
    assert_contains "$output" "$3"
    cmp before "$2"
}

@test "a disk image boots from USB, and report shows every run saved on it" {
    barecount image -a nop --then shutdown --format json -o disk.img
    boot_usb_drive disk.img >serial.log
    boot_usb_drive disk.img >>serial.log
    barecount report disk.img --format json >saved.json
    assert_records saved.json 'map(.type) == ["machine", "result", "end", "machine", "result", "end"]'
    assert_records saved.json 'results | all(.kernel == "nop")'
    barecount report serial.log --format json | cmp - saved.json
    assert_not_overwritten disk.img disk.img 'holds saved results'
}

@test "a disk image is sparse, has one valid FAT32 Basic Data partition, and needs no /usr/sbin on PATH" {
    PATH=$ROOT/build:/usr/bin:/bin run -0 barecount image -o disk.img
    assert_contains "$output" 'dd if=disk.img of=/dev/sdX'
    sfdisk --verify disk.img
    sfdisk --json disk.img >table.json
    assert_records table.json '.[0].partitiontable.partitions | map([.start, .type[:8]]) == [[2048, "EBD0A0A2"]]'
    assert_records table.json '.[0].partitiontable.firstlba == 34'
    dd if=disk.img of=volume bs=1M skip=1 conv=sparse status=none
    run -0 fsck.fat -nv volume
    assert_contains "$output" '32 bit entries'
    [[ $output != *'less than the required'* ]]
    (($(stat -c '%b * %B * 4 < %s' disk.img)))
}

@test "a disk image, a directory and an .efi contain the same files" {
    for out in disk.img directory x.efi; do barecount image -a 'add rax, rax' -o $out; done
    mkdir copy
    mcopy -s -i disk.img@@1M '::/*' copy
    diff -r copy directory
    cmp x.efi directory/EFI/BOOT/BOOTX64.EFI
    [[ -s directory/barecnt/barecnt.txt ]]
    run -1 grep -v $'\r$' directory/barecount.cfg
}

@test "the default barecount.cfg has only comments, and its examples are valid" {
    barecount image -o directory
    run -1 grep -Ev $'^(#|\r$)' directory/barecount.cfg
    sed 's/^#\([^ ]\)/\1/' directory/barecount.cfg >examples.cfg
    barecount image @examples.cfg -o x.efi
    grep -aq -- '--events .*branches,branch-misses' x.efi
}

@test "a disk image grows with its plan" {
    printf '\x90' >nop.bin
    barecount image nop.bin --raw --samples 100000 -e "$(seq -s, -f 'r%g' 101 110)" -o disk.img
    (($(stat -c %s disk.img) > 70 << 20))
    dd if=disk.img of=volume bs=1M skip=1 conv=sparse status=none
    fsck.fat -n volume
}

@test "a large plan gives a valid PE file, whose signature verifies" {
    openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=test -keyout key -out cert 2>/dev/null
    head -c 100001 /dev/zero | tr '\0' '\220' >nops.bin
    barecount image nops.bin -o plain.efi
    "$ROOT/tools/check-pe" "$ROOT/build/bare/barecount.elf" plain.efi
    barecount image nops.bin --sign key cert -o x.efi
    run -0 sbverify --cert cert x.efi
    [[ $output == 'Signature verification OK' ]]
    cp x.efi before
    run -2 barecount image -a nop --sign missing cert -o x.efi
    assert_contains "$output" '--sign'
    cmp before x.efi
}

@test "an invalid job or output name writes nothing" {
    run -2 barecount image latency/imull -o disk.img
    run -2 barecount image -a 'frobnicate rax' -o directory
    run -2 barecount image -a nop
    assert_contains "$output" '-o X.img'
    run -2 barecount image -a nop --cpus 3-1 -o disk.img
    assert_contains "$output" 'runs backwards'
    run -2 barecount image -a nop -o s.iso
    run -2 barecount image -a nop -o missing/disk.img
    assert_contains "$output" 'missing/disk.img: No such file'
    [[ -z $(ls -A) ]]
}

@test "special files are rejected, also through a link" {
    mkfifo pipe.img
    ln -s pipe.img link.efi
    mkdir -p directory/EFI/BOOT
    ln -s "$PWD/pipe.img" directory/EFI/BOOT/BOOTX64.EFI
    for out in pipe.img link.efi; do
        run -2 timeout 60 barecount image -a nop -o $out
        assert_contains "$output" 'special file'
    done
    run -2 timeout 60 barecount image -a nop -o directory
    assert_contains "$output" 'not a regular file'
    [[ -p pipe.img && -L link.efi && ! -e directory/barecnt ]]
}

@test "an earlier image is replaced atomically, through a link, and keeps its permissions" {
    for kind in img efi; do
        touch x.$kind
        barecount image -a nop -o x.$kind
        chmod 640 x.$kind
        ln x.$kind old
        ln -s x.$kind link.$kind
        barecount image -a pause -o link.$kind
        [[ -L link.$kind && $(stat -c %a x.$kind) == 640 && ! old -ef x.$kind ]]
        run -1 cmp -s old x.$kind
        rm old
    done
    [[ $(echo *) == 'link.efi link.img x.efi x.img' ]]
}

@test "a file that barecount did not write is not overwritten" {
    echo precious | tee photo.img other.efi
    assert_not_overwritten photo.img photo.img 'not a barecount image'
    assert_not_overwritten other.efi other.efi 'not a barecount image'
    mformat -C -f 1440 -i floppy.img ::
    assert_not_overwritten floppy.img floppy.img 'not a barecount image'
    mkdir -p directory/EFI/BOOT
    cp other.efi directory/EFI/BOOT/BOOTX64.EFI
    assert_not_overwritten directory directory/EFI/BOOT/BOOTX64.EFI 'not a barecount image'
    [[ $(ls directory) == EFI ]]
}

@test "a disk image with an added or edited file is not overwritten" {
    echo latency/imul >edited
    for name in notes.txt barecount.cfg; do
        rm -f disk.img
        barecount image -o disk.img
        mcopy -o -i disk.img@@1M edited ::/$name
        assert_not_overwritten disk.img disk.img "/$name"
    done
}

@test "a directory keeps its results and its edited options" {
    barecount image -a nop -o directory
    cp directory/EFI/BOOT/BOOTX64.EFI old
    echo latency/imul | tee edited directory/barecount.cfg directory/barecnt/run00001.jsl
    run -0 barecount image -a pause -o directory
    assert_contains "$output" 'kept directory/barecount.cfg'
    cmp edited directory/barecount.cfg
    cmp edited directory/barecnt/run00001.jsl
    run -1 cmp -s old directory/EFI/BOOT/BOOTX64.EFI
}

@test "make renames a disk image that has results instead of overwriting it" {
    mkdir out
    ln -s "$ROOT/build/barecount" out
    barecount image -o out/barecount.img
    echo saved >run00001.jsl
    mcopy -i out/barecount.img@@1M run00001.jsl ::/barecnt
    cp out/barecount.img before
    touch -d 2000-01-01 out/barecount.img
    make -f "$ROOT/mk/image.mk" B=out out/barecount.img
    cmp before out/booted-1.img
    run -2 barecount report out/barecount.img
    assert_contains "$output" 'no saved results'
}

@test "a program has the NX_COMPAT flag, and check-pe rejects one without it" {
    barecount image -a nop -o x.efi
    objdump -p x.efi | grep -E '^DllCharacteristics\s+00000100$'
    printf '\0' | dd of=x.efi bs=1 seek=$(($(od -An -tu4 -j60 -N4 x.efi) + 95)) conv=notrunc
    run -1 "$ROOT/tools/check-pe" "$ROOT/build/bare/barecount.elf" x.efi
    assert_contains "$output" 'lacks NX_COMPAT'
}
