#!/usr/bin/env bats
# Live sessions that need a boot of their own: long ones, reboots and Secure Boot.
# shellcheck disable=SC2034 # boot.bash reads the settings
load ../support/common
load ../support/boot
load ../support/live

# send_command LINE TEXT: types LINE at the prompt, and prints the response line that contains TEXT.
send_command() {
    local before address=tcp:127.0.0.1:$PORT
    [[ $TARGET == tcp:* ]] || address=$PTY
    before=$(grep -acF "$2" serial.raw || true)
    { printf '%s\r' "$1" && wait_until has_lines "$2" $((before + 1)); } | socat -u - "$address"
    has_lines "$2" $((before + 1)) && strip_escapes serial.raw | grep -aF "$2" | tail -n1
}

assert_no_memory_leak() {
    print_snippets 960 >all
    for round in 1 2; do
        # The machine caches a large job, so both rounds have it.
        run_live_job @all >>out.json
        for i in {1..20}; do run_live_job -a "sub rbx, $round$i"; done >>out.json
        free[round]=$(send_command memory 'KiB free' | cut -d' ' -f1)
    done
    assert_records out.json 'results | map(select(.counts.ticks.value).code_hash) | unique | length == 1000'
    # The firmware's pool varies by a page. A leak of one block per snippet would be 60 KiB.
    echo "${free[@]}" && ((free[2] >= free[1] - 16))
}

@test "1,000 snippets run over TCP, and memory does not grow" {
    barecount image --then prompt -o x.efi
    start_live_machine tcp -kernel x.efi
    assert_no_memory_leak
}

@test "1,000 snippets run over a pty after the boot plan, and memory does not grow" {
    barecount image latency/imul --then prompt -o x.efi
    start_live_machine pty -kernel x.efi
    # QEMU looks only once a second for a pty that has been opened.
    exec 4<>"$PTY"
    assert_no_memory_leak
    grep -aq '^latency/imul ' serial.raw
    run -1 flock "$PTY" barecount run -a nop --on "$TARGET:9600"
    assert_contains "$output" 'another program is using the port'
}

@test "a reboot is reported, the job is not repeated, and the next one runs" {
    barecount image --then prompt -o x.efi
    REBOOT_OPTIONS=()
    start_live_machine tcp -kernel x.efi
    run -1 --separate-stderr run_live_job -a nop -a 'mov dx, 0xcf9; mov al, 6; out dx, al; jmp .' -a pause
    assert_contains "${stderr:?}" 'after 1 of 3 results: the machine has rebooted'
    run_live_job -a pause >out.json
    assert_records out.json 'results | map(.kernel) == ["pause"]'
    (($(grep -ac 'ready for' serial.raw) == 2))
}

@test "under Secure Boot the session runs built-in kernels, and rejects code and MSR writes" {
    local keys=/usr/share/ovmf/PkKek-1-snakeoil
    OVMF_CODE=$SECURE_OVMF_CODE OVMF_VARS=$SECURE_OVMF_VARS
    MACHINE=q35,smm=on
    openssl pkey -in $keys.key -passin pass:snakeoil -out key.pem
    barecount image --then prompt --sign key.pem $keys.pem -o x.efi
    start_live_machine tcp -kernel x.efi -global driver=cfi.pflash01,property=secure,value=on \
        -global ICH9-LPC.disable_s3=1
    run_live_job latency/imul >out.json
    assert_records out.json 'results[0].counts.ticks.value'
    run -2 run_live_job -a nop
    assert_contains "$output" 'with Secure Boot on'
    for option in --msr=0x48=0 --speculation=ssbd=off; do
        run -2 run_live_job latency/imul $option
        assert_contains "$output" "${option%%=*}: with Secure Boot on"
    done
    send_command 'wrmsr 0x10 0' 'with Secure Boot on, the prompt may not write'
    send_command 'run latency/imul -e r01a3' 'with Secure Boot on, only the signed plan'
}
