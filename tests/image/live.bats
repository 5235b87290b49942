#!/usr/bin/env bats
# Jobs for a live machine, over TCP and exec: targets, all in one boot.
load ../support/common
load ../support/boot
load ../support/live

setup_file() {
    cd "$BATS_FILE_TMPDIR" || return
    barecount image --then prompt -o prompt.efi
    BOOT_TIMEOUT_SECONDS=900 start_live_model tcp prompt.efi
    run_live_job -a nop >first.json
}

teardown_file() {
    cd "$BATS_FILE_TMPDIR" && stop_machine
}

teardown() {
    [[ -z ${BACKGROUND_PID-} ]] || kill "$BACKGROUND_PID" 2>/dev/null || true
}

# set_filters INPUT_FILTER OUTPUT_FILTER: sets TARGET to the machine, with a filter in each
# direction.
set_filters() {
    TARGET="exec:sh -c '$1 | socat - tcp:127.0.0.1:$PORT,nodelay | $2'"
}

@test "a live machine gives the same records as a dedicated boot" {
    echo 'int x; void bc_body(void) { x++; }' >count.c
    local job=(-a 'imul rax, rax' -a ud2 count.c memory/latency -p 'size=4K,8K' -e 'branches,r01a3' --raw)
    run -1 run_live_job "${job[@]}" -o live.json
    run -1 barecount run --on qemu:skylake "${job[@]}" -o booted.json
    print_counts() { jq -c 'select(.type != "machine") | del(.crc, .buffers, .counts.cycles)' "$1"; }
    diff <(print_counts live.json) <(print_counts booted.json)
    assert_records live.json "machine | .target == \"$TARGET\" and .planned == 5"
    barecount report live.json --format json | cmp - live.json
}

@test "each job gets its own settings, and none of the last one's" {
    run_live_job -a nop --prefetch off --unroll 10 >off.json
    run_live_job -a nop >on.json
    assert_records off.json '(machine.state.prefetchers | tostring | test("off|false")) and results[0].unroll == 10'
    [[ $(jq -c .state on.json) == "$(jq -c .state "$BATS_FILE_TMPDIR/first.json")" ]]
    assert_records on.json 'results[0].unroll == 240'
}

@test "after the first, a job of four events takes at most 1,200 bytes" {
    set_filters 'tee up' 'tee down'
    for i in 0 1 2 3; do
        run_live_job -a "imul rax, rbx, $i" -e branches,branch-misses,ref-cycles,L1D.REPLACEMENT >out.json
        assert_records out.json 'results[0].counts | map(.value | numbers) | length == 6'
        cat up down | wc -c >>sizes
    done
    # On a loaded host the command may retransmit frames.
    (($(head -n1 sizes) > 2000 && $(sort -n sizes | head -n1) <= 1200))
}

@test "with one byte in 1,000 corrupted each way, 200 jobs and a 256 KiB kernel give the same results" {
    awk 'BEGIN { for (i = 0; i < 26215; i++) printf "movabs rax, %d%09d\n", 1 + rand() * 1e8, rand() * 1e9 }' |
        sed '1i .intel_syntax noprefix' | as -o large.o
    objcopy -O binary -j .text large.o large.bin
    print_snippets 200 >all
    barecount run --on qemu:skylake @all large.bin --samples 3 -o clean.json
    echo large.bin >>all
    seed=0
    while read -r job; do
        set_filters "lossy $((++seed)) 1000" "lossy $((++seed)) 1000"
        run_live_job @<(echo "$job") --samples 3
    done <all >lossy.json
    print_results() { jq -c 'select(.type == "result") | del(.index, .crc)' "$1"; }
    diff <(print_results clean.json) <(print_results lossy.json)
    assert_records lossy.json 'results | length == 201 and last.counts.instructions.value == 26215'
}

@test "a large job is not sent again, even after an edit" {
    set_filters 'tee up' cat
    awk 'BEGIN { for (i = 0; i < 3000; i++) printf "%d,\n", rand() * 1e9 }' >table.h
    for value in 1 1 2; do
        printf '%s\n' '#include <barecount.h>' 'BC_OUTPUT(entry, "");' 'int table[] = {' \
            '#include "table.h"' "$value};" 'void bc_body(void) { entry = table[3000]; }' >table.c
        run_live_job table.c >out.json
        assert_records out.json "results[0].outputs.entry.value == $value"
        grep -oE '`D[0-9A-F]+:' up | sort -u | wc -l >>frame_counts
    done
    readarray -t counts <frame_counts
    ((counts[0] > 100 && counts[1] == 1 && counts[2] <= 3))
}

@test "a closed connection is reopened, and the job continues" {
    print_snippets 40 >all
    limited_target="exec:bash -c \"exec 3<>/dev/tcp/127.0.0.1/$PORT; cat <&0 >&3 2>&- & exec dd bs=1 count=4000 status=none <&3\""
    run_live_job @all --on "$limited_target" >out.json 2>messages
    assert_contains "$(<messages)" 'exec:bash: the connection was closed; reconnecting'
    assert_snippet_counts out.json 40
}

@test "a connection that corrupts every long frame is an error" {
    set_filters 'stdbuf -o0 tr J K' cat
    run -1 barecount run --on "$TARGET" --wait 3 -a nop
    assert_contains "$output" 'corrupts all longer frames'
}

@test "a job is cancelled when its command ends, or when the next job arrives" {
    for signal in TERM KILL; do
        barecount run --on "$TARGET" @<(print_snippets 300) --samples 300 -o $signal.json 3>&- &
        BACKGROUND_PID=$!
        wait_until has_results $signal.json.partial 1
        kill -$signal $BACKGROUND_PID
        wait $BACKGROUND_PID || (($? > 128))
        run_live_job -a 'nop; nop; nop' >out.json
        assert_records out.json 'results | map(.counts.instructions.value) == [3]'
    done
}

@test "--watch reruns a file when it is saved, also after an error" {
    echo nop >kernel.s
    barecount run kernel.s --watch --on "$TARGET" --format json >out.json 2>messages 3>&- &
    BACKGROUND_PID=$!
    wait_until has_results out.json 1
    echo 'no such instruction' >kernel.s
    wait_until grep -q kernel.s:1 messages
    printf 'nop\nnop\n' >new && mv new kernel.s
    wait_until has_results out.json 2
    assert_records out.json 'results[:2] | map(.counts.instructions.value) == [1, 2]'
    run -2 barecount run -a nop --watch
    assert_contains "$output" '--watch needs a kernel file'
}

@test "no response, a version mismatch and each connection error have their own message" {
    cat >old <<'END'
body=w$(head -c10 | tail -c8)0:0.0.1
printf '`%s%s|' "$body" "$(printf %s "$body" | gzip | tail -c8 | od -An -tx4 -N4 | xargs)"
cat >/dev/null
END
    while IFS='|' read -r expected target message; do
        run "-$expected" barecount run -a nop --wait 1 --on "$target"
        assert_contains "$output" "$message"
    done <<'END'
1|exec:sh old|the machine runs barecount 0.0.1, and this is
1|exec:wc|no answer in 1 s, and not a byte came
1|exec:sh -c 'echo login:; cat'|the last line from it was "login:"
1|exec:sh -c 'echo bad password >&2' secret|exec:sh: the connection was closed: bad password
1|exec:no-such-program|no-such-program is not installed
1|serial:missing|serial:missing: No such file
1|serial:old|the device is not a serial port
2|serial:old:7|'7' is not a speed
2|tcp:127.0.0.1|is not tcp:HOST:PORT
2|exec:|name a program
END
}

@test "a session keeps its buffer until another command's job takes it, and is told" {
    PYTHONPATH=$ROOT/python python3 -B - <<'PYTHON'
import os, subprocess, unittest
import barecount

target = os.environ["TARGET"]
with barecount.open("exec:socat - " + target + ",nodelay", wait=150) as machine:
    buffer = machine.create_buffer("data", 8)
    machine.run(asm="bc_set rdi, data; mov byte ptr [rdi], 7")
    assert buffer.read(0, 1) == b"\7"
    # QEMU serves one connection at a time, so this one must end for the other command.
    children = open(f"/proc/{machine.pid}/task/{machine.pid}/children").read()
    os.kill(int(children), 15)
    subprocess.run(["barecount", "run", "--on", target, "--wait=150", "-a", "nop"], check=True)
    with unittest.TestCase().assertRaises(barecount.BuffersLostError):
        buffer.read()
    machine.run(asm="nop")
PYTHON
}
