# Machines that keep running with --then prompt. Load it after `boot`.

# start_live_machine tcp|pty [QEMU OPTION...]: starts a machine, and sets TARGET, and PORT or PTY.
start_live_machine() {
    local backend=pty pattern='/dev/pts/[0-9]+'
    [[ $1 == pty ]] || backend=socket,host=127.0.0.1,port=0,server=on,nodelay=on pattern='127.0.0.1:[0-9]+'
    # shellcheck disable=SC2034 # for start_machine
    local COM1=(-chardev "$backend,id=com1,logfile=serial.raw" -serial chardev:com1)
    start_machine "${@:2}" >qemu.txt 2>&1
    wait_until grep -qE "$pattern" qemu.txt
    PTY=$(grep -oE "$pattern" qemu.txt | head -n1)
    PORT=${PTY#*:}
    if [[ $1 == pty ]]; then TARGET=serial:$PTY; else TARGET=tcp:$PTY; fi
    export TARGET PORT PTY XDG_CACHE_HOME=$PWD/cache
}

# start_live_model tcp|pty X.efi [MODEL OPTIONS]: like start_live_machine, under the PMU model, for
# exact counts.
start_live_model() {
    start_live_machine "$1" -icount shift=7 -kernel "$ROOT/build/sim.efi" \
        -append "cpu=skylake ${3-}" -initrd "$2"
}

# has_lines TEXT COUNT: at least COUNT lines of the serial output contain TEXT.
has_lines() {
    (($(grep -acF -- "$1" serial.raw) >= $2))
}

# run_live_job ARGUMENT...: runs a job on TARGET, and prints its records.
run_live_job() {
    barecount run --on "$TARGET" --wait 150 --format json "$@"
}

# print_snippets COUNT: prints options for COUNT different snippets, of 2 and 3 instructions
# alternately.
print_snippets() {
    seq 0 $(($1 - 1)) | awk '{ print "-a \"add rax, " $1 "; nop" ($1 % 2 ? "; nop" : "") "\"" }'
}

# assert_snippet_counts FILE COUNT
assert_snippet_counts() {
    assert_records "$1" "results | length == $2 and
        all(.counts.instructions.value == 2 + (.kernel | scan(\"[0-9]+\") | tonumber) % 2)"
}
