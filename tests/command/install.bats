#!/usr/bin/env bats
# `make install`, `make deb` and `make run`, with the man page and the completion.
load ../support/common

run_make() {
    env -u MAKEFLAGS -u MAKELEVEL make -s -C "$ROOT" "$@"
}

setup_file() {
    export PREFIX_DIR="$BATS_FILE_TMPDIR/my prefix"
    run_make install PREFIX="$PREFIX_DIR"
}

# assert_command_works COMMAND: it measures kernels, builds a disk image, and contains no path of
# the checkout.
assert_command_works() {
    echo 'add rax, rax' >add.s
    PATH=/usr/bin:/bin "$1" run add.s latency/imul --format json >out.json
    assert_records out.json 'results | length == 2'
    PATH=/usr/bin:/bin "$1" image add.s -o disk.img
    mdir -i disk.img@@1M ::/EFI/BOOT/BOOTX64.EFI
    run -1 grep -aqF "$ROOT/" "$1"
}

# print_completions WORD...: prints the completions of the last word, with spaces around each.
print_completions() {
    # shellcheck source=packaging/completion.bash
    source "$PREFIX_DIR/share/bash-completion/completions/barecount"
    COMP_WORDS=(barecount "$@") COMP_CWORD=$#
    _barecount barecount "${COMP_WORDS[-1]}" "${COMP_WORDS[-2]}" || true
    echo " ${COMPREPLY[*]} "
}

list_options() {
    barecount "$1" --help | grep -Eo '^  (-., )?--[a-z-]+' | grep -Eo -- '--.*'
}

@test "the installed command works outside the checkout" {
    assert_command_works "$PREFIX_DIR/bin/barecount"
    "$PREFIX_DIR/bin/barecount" run -a nop --on qemu --format json >out.json
    assert_records out.json 'results[0].counts.instructions.value == 1'
}

@test "DESTDIR stages an install, and uninstall removes it" {
    run_make install PREFIX=/opt/x DESTDIR="$PWD/stage"
    [[ -x stage/opt/x/bin/barecount && -s stage/opt/x/share/doc/barecount/docs/targets.md ]]
    run_make uninstall PREFIX=/opt/x DESTDIR="$PWD/stage"
    [[ -z $(find stage -type f) ]]
}

@test "the .deb contains a working command, and declares its dependencies" {
    run_make install PREFIX=/usr DESTDIR="$PWD/tree"
    "$ROOT/packaging/make-deb" tree 1.2.3 .
    [[ $(dpkg-deb -f barecount_1.2.3_*.deb Depends) == *libc6*mtools* ]]
    dpkg-deb -x barecount_1.2.3_*.deb unpacked
    [[ -s unpacked/usr/lib/python3/dist-packages/barecount/__init__.py ]]
    [[ -s unpacked/usr/share/man/man1/barecount.1.gz ]]
    [[ -s unpacked/usr/share/bash-completion/completions/barecount ]]
    assert_command_works "$PWD/unpacked/usr/bin/barecount"
}

@test "the man page formats without warnings, and has every option and environment variable" {
    groff -man -ww -Tascii -P-cbou -rLL=200n "$PREFIX_DIR/share/man/man1/barecount.1" >page 2>warnings
    diff /dev/null warnings
    for command in run image report list; do
        assert_contains "$(<page)" "barecount $command "
        for option in $(list_options $command); do
            sed -n "/^OPTIONS OF ${command^^}/,/^[A-Z]/p" page | grep -Eq -- "^ +(-., )?$option( |$)"
        done
    done
    grep -rho 'getenv("BARECOUNT_[A-Z_]*' "$ROOT/host" | cut -d'"' -f2 >variables
    while read -r name; do assert_contains "$(<page)" "$name"; done <variables
}

@test "completion offers commands, options, choices, kernels and files" {
    [[ $(print_completions re) == ' report ' ]]
    for command in run image report list; do
        [[ $(print_completions $command --) == " $(list_options $command | xargs) " ]]
    done
    [[ $(print_completions image --then '') == ' wait shutdown reboot exit prompt ' ]]
    [[ $(print_completions run --on q) == ' qemu ' ]]
    [[ $(print_completions run -o la) == '  ' ]]
    [[ $(print_completions list e) == ' events ' ]]
    touch late.s
    assert_contains "$(print_completions run --raw lat)" ' latency/imul '
    assert_contains "$(print_completions run lat)" ' late.s '
}

@test "a first run without KVM gives the reason, counts instructions on the emulator, then measures the real CPU" {
    mkdir root
    ln -s /usr root/usr
    BARECOUNT_ROOT=$PWD/root "$ROOT/tools/first-run" barecount memory/fence >table 2>messages
    assert_contains "$(<messages)" 'there is no /dev/kvm'
    [[ $(sed -n 's/^barecount .* on \([a-z]*\).*/\1/p' table | xargs) == 'qemu host' ]]
    grep -Eq '^selftest/instructions .* 4\.00$' table
    [[ $(grep -c '^== ' table) == 1 ]]
    assert_contains "$(sed -n '/ on host$/,$p' table)" 'Memory fence'
}
