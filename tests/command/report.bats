#!/usr/bin/env bats
# `barecount report`: results files, serial logs and disk images.
load ../support/common

PATH=$PATH:/usr/sbin

setup_file() {
    export FIRST=$BATS_FILE_TMPDIR/first.json SECOND=$BATS_FILE_TMPDIR/second.json
    barecount run -a nop -a 'add rax, rax' --format json -o "$FIRST"
    barecount run -a 'imul rax, rax' --format json -o "$SECOND"
}

# assert_reads_as_first FILE: `report` reads the records of FIRST from FILE, with no warning.
assert_reads_as_first() {
    barecount report "$1" --format json >out.json 2>messages
    cmp out.json "$FIRST"
    [[ ! -s messages ]]
}

# Recomputes the checksum of the record on standard input. gzip's trailer starts with the same CRC.
update_checksum() {
    local body
    body=$(jq -c 'del(.crc)' | sed 's/}$//')
    printf '%s,"crc":"%s"}\n' "$body" "$(printf %s "$body" | gzip | tail -c8 | od -An -tx4 -N4 | xargs)"
}

@test "files and standard input are read in order" {
    barecount report "$SECOND" - --format json <"$FIRST" >out.json
    cat "$SECOND" "$FIRST" | cmp - out.json
    run -0 barecount report "$FIRST"
    assert_contains "$output" 'add rax, rax'
}

@test "a file's encoding and line endings do not change its records" {
    { printf '\xef\xbb\xbf' && sed 's/$/ \r\n\r/' "$FIRST"; } >notepad
    assert_reads_as_first notepad
    iconv -f UTF-8 -t UTF-16 <notepad >little
    assert_reads_as_first little
    iconv -f UTF-8 -t UTF-16BE <notepad >big
    assert_reads_as_first big
    head -c -1 "$FIRST" | tr '\n' '\r' >old-mac
    assert_reads_as_first old-mac
}

@test "a terminal program's log gives the same records" {
    {
        echo '=~=~=~=~=~=~= PuTTY log 2024.01.02 10:00:00 =~=~=~=~=~=~='
        printf '\e[2J\e[01;01H\xff\0BdsDxe: starting Boot0001\r\n'
        sed 's/^/[2024-01-02 10:00:07] \x1b[0m/; s/"crc"/\x1b[25;01H&/; s/$/\r\r/' "$FIRST"
        printf '~. [terminated ipmitool]'
    } >log
    assert_reads_as_first log
    fold -w 80 "$FIRST" >wrapped
    assert_reads_as_first wrapped
}

@test "a damaged line is named and never shown" {
    sed '3s/add rax/add rbx/' "$FIRST" >log
    run -1 --separate-stderr barecount report log --format csv
    assert_contains "${stderr:?}" 'log:3: dropped this line'
    [[ $output == *nop* && $output != *rbx* ]]
}

@test "a missing result line is reported" {
    sed 2d "$FIRST" >log
    run -1 barecount report log
    assert_contains "$output" '1 of its 2 results'
}

@test "a run without an end or a machine record is reported, and the other runs are shown" {
    { head -n2 "$FIRST" && sed -n 3p "$FIRST" | head -c 90 && cat "$SECOND"; } >log
    run -1 --separate-stderr barecount report log --format json
    assert_contains "${stderr:?}" 'log:1: the run that starts here has no end'
    assert_contains "$stderr" 'log:3: dropped this line: the record is cut off'
    assert_records <(echo "$output") 'results | map(.kernel) == ["nop", "imul rax, rax"]'
    tail -n+2 "$FIRST" >headless
    run -1 barecount report headless
    assert_contains "$output" 'headless:1: no machine record'
}

@test "the boots of a resumed run are joined, from files and from a serial log" {
    print_machine_record() { head -n1 "$FIRST" | jq -c ".journal = {first: 1, kept: $1, key: $2}" | update_checksum; }
    { print_machine_record 0 7 && sed -n 2p "$FIRST"; } >run00001.jsl
    { print_machine_record 1 7 && sed -n 3,4p "$FIRST"; } >run00002.jsl
    { cat run00001.jsl && print_machine_record 1 7 && sed -n 2,4p "$FIRST"; } >log
    for source in . log; do
        barecount report $source --format json | cmp - <(print_machine_record 0 7 && sed -n 2,4p "$FIRST")
    done
    { print_machine_record 1 8 && sed -n 3,4p "$FIRST"; } >run00002.jsl
    run -1 barecount report .
    assert_contains "$output" 'run00001.jsl:1: the run that starts here has no end'
}

@test "boots whose machine records differ are shown as separate runs" {
    print_machine_record() { head -n1 "$FIRST" | jq -c ".journal = {first: 1, kept: $1, key: 7} | $2" | update_checksum; }
    { print_machine_record 0 . && sed -n 2p "$FIRST"; } >run00001.jsl
    { print_machine_record 1 '.topology.threads = 99' && sed -n 3,4p "$FIRST"; } >run00002.jsl
    { cat run00001.jsl && head -n1 run00002.jsl && sed -n 2,4p "$FIRST"; } >log
    for source in . log; do
        run -1 --separate-stderr barecount report $source --format json
        assert_contains "${stderr:?}" 'whose topology.threads differs'
        [[ $output == "$(cat run0000?.jsl)" ]]
    done
}

@test "reformatted JSON is diagnosed" {
    jq . "$FIRST" >indented.json
    sed 's/":/": /g; s/,"/, "/g' "$FIRST" >spaced.json
    jq -cS . "$FIRST" >sorted.json
    for file in indented.json spaced.json sorted.json; do
        run -2 barecount report $file
        assert_contains "$output" 'not one that was reformatted'
    done
    cat "$SECOND" indented.json >mixed.json
    run -1 barecount report mixed.json
    assert_contains "$output" 'has been reformatted, so its checksums fail'
}

@test "input with no record fails clearly" {
    barecount report "$FIRST" >table
    touch empty
    for file in table empty; do
        run -2 barecount report $file
        assert_contains "$output" "$file holds no intact record"
    done
    run -2 barecount report missing
    assert_contains "$output" 'missing: No such file'
    run -2 barecount report
    assert_contains "$output" 'name a results file'
    run -2 barecount report .
    assert_contains "$output" 'no saved results'
}

@test "a USB drive's runs are read in order: from an image, a partition or a directory" {
    barecount image -o disk.img
    mcopy -i disk.img@@1M "$SECOND" ::/barecnt/run00010.jsl
    mcopy -i disk.img@@1M "$FIRST" ::/barecnt/RUN00002.JSL
    dd if=disk.img of=partition bs=1M skip=1 conv=sparse status=none
    mkdir mounted
    mcopy -s -i disk.img@@1M '::/*' mounted
    truncate -s +8M disk.img
    cp disk.img 'odd@@name.img'
    for source in disk.img 'odd@@name.img' partition mounted mounted/barecnt; do
        barecount report "$source" --format json | cmp - <(cat "$FIRST" "$SECOND")
    done
    cmp disk.img 'odd@@name.img'
}

@test "every partition of a reformatted drive is searched, and an empty run affects no other" {
    truncate -s 8M other.img
    printf 'start=63,size=2048,type=83\nstart=4096,size=8192,type=c\n' | sfdisk -q --no-tell-kernel other.img
    mformat -i other.img@@2M -T 8192 ::
    run -2 barecount report other.img
    assert_contains "$output" 'no FAT volume with the directory /barecnt'
    mkdir barecnt
    touch barecnt/run00001.jsl
    cp "$FIRST" barecnt/run00002.jsl
    mcopy -s -i other.img@@2M barecnt ::
    run -1 --separate-stderr barecount report other.img --format json
    assert_contains "${stderr:?}" 'run00001.jsl holds no record'
    [[ $output == "$(<"$FIRST")" ]]
}

@test "a long log is streamed in bounded memory" {
    { head -n1 "$FIRST" && yes "$(sed -n 2p "$FIRST")" | head -n 100000; } >long
    (ulimit -d 16384 && barecount report long --format csv || (($? == 1))) >out.csv
    (($(grep -c nop out.csv) >= 100000))
}
