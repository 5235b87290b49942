# Loaded by every .bats file. Each test starts in an empty directory, with barecount on PATH.
bats_require_minimum_version 1.5.0

ROOT=$(cd "$BATS_TEST_DIRNAME/../.." && pwd)
PATH=$ROOT/build:$PATH
# It selects a firmware that boots faster; see mk/tests.mk.
[[ ! -d $ROOT/build/test-root ]] || export BARECOUNT_ROOT=$ROOT/build/test-root
export XDG_CACHE_HOME=$BATS_RUN_TMPDIR/cache

# write_rom FILE...: concatenates the files of OVMF into rom.fd. It would wait 1.5 s for a TPM, so the
# ROM is padded with 0xff down to the TPM's address.
write_rom() {
    local size=$((0x100000000 - 0xfed40000 - $(cat "$@" | wc -c)))
    head -c "$size" /dev/zero | tr '\0' '\377' | cat - "$@" >rom.fd
}

# Skips the test unless the build includes AArch64 and QEMU can run it.
require_aarch64() {
    { grep -q aarch64 "$ROOT/build/arches" && command -v qemu-system-aarch64 >/dev/null; } ||
        skip "run 'tools/install-packages cross', then make"
}

# Skips the test unless the build includes the metric formulas of Linux's event data.
require_formulas() {
    barecount list measurements retiring --model zen4 &>/dev/null ||
        skip "this build lacks Linux's event data"
}

setup() {
    [[ ${BOOT_ARCH-} != aarch64 ]] || require_aarch64
    cd "$BATS_TEST_TMPDIR" || return
}

# assert_records FILE FILTER [JQ OPTION...]: FILTER is true of the array of FILE's records.
assert_records() {
    jq -es "${@:3}" "def results: map(select(.type == \"result\"));
        def machine: map(select(.type == \"machine\"))[0]; $2" "$1" >/dev/null && return
    echo "false filter: $2"
    head -c 6000 "$1"
    return 1
}

# assert_contains TEXT SUBSTRING: TEXT contains SUBSTRING literally.
assert_contains() {
    [[ $1 == *"$2"* ]] && return
    printf 'expected "%s" in:\n%s\n' "$2" "$1"
    return 1
}

# assert_usage_error MESSAGE ARGUMENT...: barecount exits with 2 and prints no result. Its error
# contains MESSAGE, and no path of a temporary file.
assert_usage_error() {
    run --separate-stderr -2 barecount "${@:2}"
    assert_contains "${stderr:?}" "$1"
    [[ $stderr != */proc/self* && -z $output ]]
}

# wait_until COMMAND...: repeats COMMAND until it succeeds, with a timeout of 120 s.
wait_until() {
    local deadline=$((SECONDS + 120))
    until "$@" >/dev/null 2>&1; do
        ((SECONDS < deadline)) || { "$@"; return; }
        sleep 0.05
    done
}

# has_results FILE COUNT: FILE exists, and has at least COUNT result records.
has_results() {
    [[ -e $1 ]] && (($(grep -c '"type":"result"' "$1") >= $2))
}

# print_scenario_switch NUMBER: prints the code that switches the PMU model to that scenario.
print_scenario_switch() {
    echo "mov eax, 0x4bc00001; mov ecx, $1; cpuid"
}

# Creates bin/as, which appends a line to the file `runs` and then runs the real assembler.
create_counting_assembler() {
    mkdir bin
    printf '#!/bin/sh\necho >>runs\nexec %s "$@"\n' "$(command -v as)" >bin/as
    chmod +x bin/as
}
