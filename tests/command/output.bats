#!/usr/bin/env bats
# What -o may replace, and what is kept of a run that does not complete.
# shellcheck disable=SC2016 # file names and inner shells have literal dollar signs
load ../support/common

setup_file() {
    export RESULTS=$BATS_FILE_TMPDIR/results.json
    barecount run "${QUICK[@]}" -a nop -a 'nop; nop' -o "$RESULTS"
}

QUICK=(--samples 3 --placements 1)
# The first kernel is measured, and the second runs until the command is killed.
ENDLESS=("${QUICK[@]}" -a nop -a 'jmp .' --timeout 600)

teardown() {
    [[ -z ${BACKGROUND_PID-} ]] || kill -KILL "$BACKGROUND_PID" 2>/dev/null || true
}

# assert_refused FILE MESSAGE ARGUMENT...: barecount exits with 2, and FILE is unchanged.
assert_refused() {
    cp "$1" before
    run -2 barecount "${@:3}"
    assert_contains "$output" "$2"
    cmp "$1" before
}

start_in_background() {
    env --default-signal=INT barecount "$@" 2>messages 3>&- &
    BACKGROUND_PID=$!
}

@test "a file that is not barecount's output is never replaced" {
    echo 'int x;' >other.c
    printf 'run,target,cpu,memory\n1,a,2,3\n' >own.csv
    printf 'old: 1\nnew: 2\n' >notes.yaml
    echo 'barecount 0.2.0 on my laptop is slow' >notes.txt
    printf '<!DOCTYPE html>\n<title>barecount</title>\n' >index.html
    echo '{"type":"machine","name":"lathe"}' >tools.json
    echo 'main;[unknown] 5' >perf.folded
    { echo 'BdsDxe: starting' && cat "$RESULTS"; } >serial.log
    head -c 4096 /dev/zero >disk.raw
    for file in other.c own.csv notes.{yaml,txt} index.html tools.json perf.folded serial.log disk.raw; do
        assert_refused "$file" "is not barecount's output" run -a nop --format json -o "$file"
        assert_refused "$file" "is not barecount's output" report "$RESULTS" --format csv -o "$file"
        assert_refused "$file" "is not barecount's output" compare "$RESULTS" "$RESULTS" --format csv -o "$file"
    done
    for file in new.img new.efi; do
        run -2 barecount run -a nop -o $file
        assert_contains "$output" 'barecount image'
        [[ ! -e $file ]]
    done
}

@test "an empty file and barecount's own output in any format are replaced" {
    assert_replaceable() {
        : >out
        barecount "$@" -o out
        [[ -s out ]]
        barecount report "$RESULTS" --format json -o out
        cmp out "$RESULTS"
    }
    barecount profile "${QUICK[@]}" -a 'mov ecx, 100000; 1: dec rcx; jg 1b' -o profile.json
    barecount instructions 'imul r64, r64' -o instructions.json
    local long_name
    long_name=$(printf 'a long name %.0s' {1..12}).json
    cp "$RESULTS" "$long_name"
    for format in table csv json html; do
        assert_replaceable report "$RESULTS" --format $format
        assert_replaceable report profile.json --format $format
        assert_replaceable report instructions.json --format $format
        assert_replaceable compare "$long_name" "$RESULTS" --all --format $format
    done
    assert_replaceable report profile.json --format folded
    for file in "$ROOT"/tests/outputs/*; do
        cp "$file" out
        barecount report "$RESULTS" -o out
    done
}

@test "an input is never replaced, even if it is barecount's output or empty" {
    local message='is also an input'
    cp "$RESULTS" 'my $data#.json'
    ln 'my $data#.json' hard.json
    ln -s hard.json soft.json
    printf 'bc_input d, "soft.json"\nnop\n' >input.s
    printf 'nop\n.data\n.incbin "my $data#.json"\n' >incbin.s
    printf 'nop\nsection .data\nincbin "hard.json"\n' >incbin.asm
    printf 'const char d[] = {\n#embed "%s/my $data#.json"\n};\nvoid bc_body(void) {}\n' "$PWD" >embed.c
    printf '__asm__(".data; .incbin \\"hard.json\\"; .text");\nvoid bc_body(void) {}\n' >inline.c
    for kernel in input.s incbin.s incbin.asm embed.c inline.c; do
        assert_refused hard.json "$message" run $kernel -o hard.json
    done
    assert_refused hard.json "$message" run -a nop --with input.s -o soft.json
    assert_refused hard.json "$message" report soft.json -o hard.json
    assert_refused hard.json "$message" compare "$RESULTS" soft.json -o hard.json
    # shellcheck disable=SC2094 # that is the mistake under test
    assert_refused hard.json "$message" report - -o soft.json <hard.json
    run -2 sh -c 'barecount report hard.json --format json >>hard.json'
    cmp hard.json "$RESULTS"
    mkdir -p drive/barecnt
    cp "$RESULTS" drive/barecnt/run00001.jsl
    assert_refused drive/barecnt/run00001.jsl "$message" report drive -o drive/barecnt/run00001.jsl

    touch empty.h empty.c
    printf '#include "empty.h"\nnop\n' >include.S
    echo 'volatile int v; void bc_body(void) { v = 1; }' >kernel.c
    assert_refused empty.h "$message" run include.S -o empty.h
    assert_refused empty.c "$message" run kernel.c --link empty.c -o empty.c
    assert_refused empty.h "$message" run -a nop @empty.h -o empty.h

    barecount image -a nop -o x.efi
    printf 'bc_input d, "x.efi"\nnop\n' >efi.s
    assert_refused x.efi "$message" image efi.s -o x.efi
}

@test "a glob that expands into the argument of -o replaces nothing" {
    cp "$RESULTS" r1.json
    cp "$RESULTS" r2.json
    assert_refused r1.json 'put -o after the inputs' report -o r?.json
    barecount report r2.json -o r1.json
    barecount report -o new.json r?.json
}

@test "an interrupted run leaves the earlier output, and keeps its results beside it" {
    for signal in INT TERM KILL; do
        barecount report "$RESULTS" -o "my $signal.csv"
        cp "my $signal.csv" before
        start_in_background run "${ENDLESS[@]}" -o "my $signal.csv"
        wait_until has_results "my $signal.csv.partial" 1
        kill -$signal "$BACKGROUND_PID"
        wait "$BACKGROUND_PID" || (($? == 128 + $(kill -l $signal)))
        cmp "my $signal.csv" before
        [[ $signal == KILL ]] || assert_contains "$(<messages)" "barecount report 'my $signal.csv.partial'"
        run -1 barecount report "my $signal.csv.partial" -o kept.json
        assert_records kept.json 'results | map(.kernel) == ["nop"]'
    done
}

@test "a failed run replaces no results, and no earlier partial file" {
    cp "$RESULTS" base.json
    run -1 barecount run -a ud2 -o base.json
    assert_contains "$output" 'barecount report base.json.partial'
    run -1 barecount run -a nop -a int3 "${QUICK[@]}" -o base.json
    assert_contains "$output" 'barecount report base.json.2.partial'
    cmp base.json "$RESULTS"
    barecount run -a nop "${QUICK[@]}" -o base.json
    assert_records base.json.partial 'results | map(.kernel) == ["ud2"]'
    assert_records base.json.2.partial 'results | map(.kernel) == ["nop", "int3"]'
    run -1 barecount run -a ud2 -o new.json
    assert_records new.json 'results[0].status == "fault"'
    [[ $(echo *.json*) == 'base.json base.json.2.partial base.json.partial new.json' ]]
}

@test "two runs with one output do not mix, and neither is lost" {
    mkfifo slow.s
    start_in_background run slow.s "${QUICK[@]}" -o out.json
    {
        barecount run -a nop "${QUICK[@]}" -o out.json
        echo 'nop; nop' >&5
    } 5>slow.s
    local status=0
    wait "$BACKGROUND_PID" || status=$?
    ((status == 1))
    assert_contains "$(<messages)" 'another process wrote out.json'
    assert_records out.json 'results | map(.kernel) == ["nop"]'
    assert_records out.json.partial 'results | map(.kernel) == ["slow.s"]'
}

@test "a report that fails leaves the earlier output" {
    barecount report "$RESULTS" -o page.html
    assert_refused page.html 'missing: No such file' report "$RESULTS" missing -o page.html
    run -1 bash -c 'trap "" XFSZ; ulimit -f 8; barecount report "$RESULTS" -o page.html'
    cmp page.html before
    [[ $(echo page*) == page.html ]]
}

@test "symbolic links are followed, permissions are kept, and special files are streamed" {
    mkdir directory
    ln -s target.json directory/link.json
    barecount report "$RESULTS" -o directory/link.json
    chmod 660 directory/target.json
    barecount run -a nop "${QUICK[@]}" -o directory/link.json
    [[ -L directory/link.json && $(stat -c %a directory/target.json) == 660 ]]
    assert_records directory/target.json 'results | length == 1'

    { echo first && barecount report "$RESULTS" --format json -o /dev/stdout && echo last; } >log
    { echo first && cat "$RESULTS" && echo last; } | cmp - log
    barecount report "$RESULTS" --format json -o /dev/stdout | cmp - "$RESULTS"
    barecount run -a nop "${QUICK[@]}" -o /dev/null
    mkfifo pipe.json
    barecount report "$RESULTS" -o pipe.json 3>&- &
    cmp pipe.json "$RESULTS"
    [[ -p pipe.json ]]
}

@test "an output that cannot be written is rejected before anything runs" {
    for path in missing/x.json . ''; do
        run -2 barecount run -a nop --on exec:'touch started' -o "$path"
    done
    [[ ! -e started ]]
    ((EUID != 0)) || return 0
    cp "$RESULTS" read-only.json
    chmod 444 read-only.json
    assert_refused read-only.json 'Permission denied' run -a nop -o read-only.json
}

@test "the extensions of JSON Lines choose that format" {
    for file in r.{json,jsonl,jsl,ndjson}; do
        barecount report "$RESULTS" -o "$file"
        cmp "$file" "$RESULTS"
    done
}

@test "a write error on standard output exits with 1" {
    for command in 'list kernels' 'list events --model skylake' 'report "$RESULTS"' 'report "$RESULTS" --format html'; do
        run -1 sh -c "barecount $command >/dev/full"
        assert_contains "$output" 'cannot write to standard output'
    done
}

@test "closed standard descriptors do not disturb a run" {
    barecount run -a nop "${QUICK[@]}" --format json <&- >a.json
    barecount run -a nop "${QUICK[@]}" -o b.json >&-
    timeout 60 barecount run -a nop "${QUICK[@]}" -o c.json <&- >&- 2>&-
    for file in {a,b,c}.json; do
        assert_records "$file" 'results[0].counts.cycles.value != null'
    done
    run -2 sh -c 'barecount run -a nop >&-'
    assert_contains "$output" 'cannot write to standard output'
}

@test "the compiler and its temporary directory end with a command that is killed" {
    has_no_reader() { ! (trap '' PIPE && echo >&5) 2>/dev/null; }
    mkdir temporary
    mkfifo blocked.h
    echo '#include "blocked.h"' >kernel.c
    for signal in TERM KILL; do
        TMPDIR=$PWD/temporary start_in_background run kernel.c
        {
            kill -$signal "$BACKGROUND_PID"
            wait_until has_no_reader
        } 5>blocked.h
        wait_until rmdir temporary
        mkdir temporary
    done
}
