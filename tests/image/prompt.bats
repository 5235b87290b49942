#!/usr/bin/env bats
# Interactive use of the prompt: in a terminal on the serial port, and at the machine's keyboard.
load ../support/common
load ../support/boot
load ../support/live

run_tmux() { tmux -S "$BATS_TEST_TMPDIR/tmux" -f /dev/null "$@"; }

teardown() {
    run_tmux kill-server 2>/dev/null || true
    stop_machine
}

attach_terminal() {
    run_tmux new-session -d -x 80 -y 200 "socat -,rawer tcp:127.0.0.1:$PORT,nodelay" 3>&-
    wait_for_line 'barecount>'
}

# wait_for_line PATTERN: waits until the terminal has a line that matches.
wait_for_line() {
    is_on_screen() { run_tmux capture-pane -p | grep -E -- "$1" || ! run_tmux capture-pane -p; }
    wait_until is_on_screen "$1"
}

enter_line() { run_tmux send-keys -l -- "$1" && run_tmux send-keys Enter; }

@test "the prompt supports line editing, history, running, interrupting and poweroff in a terminal" {
    barecount image --then prompt -o prompt.efi
    start_live_model tcp prompt.efi 'rc4=1 rc5=0.5'
    attach_terminal
    enter_line help
    wait_for_line '^rdmsr MSR +read a'
    enter_line 'help run'
    wait_for_line '^  -e, --events LIST'

    run_tmux send-keys pud Space 1 BSpace 0 Left Left Left i Home c Enter
    wait_for_line '^barecount> cpuid 0$'
    wait_for_line '^eax=0x[0-9a-f]{8} ebx=0x756e6547'
    run_tmux send-keys Up Up Down BSpace 1 Enter
    wait_for_line '^eax=0x000506e3'
    run_tmux send-keys poweroff C-c
    enter_line rdmrs
    wait_for_line "there is no command 'rdmrs'; try .rdmsr."

    enter_line 'wrmsr 0xc1 0x1234'
    wait_for_line '^MSR 0xc1 = 0x0000000000001234$'
    enter_line 'rdmsr 0x999'
    wait_for_line 'MSR 0x999 cannot be read'
    enter_line 'rdmsr 0x1000000c1'
    wait_for_line 'does not fit in 32 bits'
    enter_line 'list kernels imul'
    wait_for_line '^latency/imul +64-bit'
    enter_line 'list events branch-mis'
    wait_for_line '^branch-misses$'
    enter_line 'run latency/add -m branch --samples 1'
    wait_for_line '^    mispredict_rate +\([0-9.]+\)%'
    enter_line "run -a nop"
    wait_for_line 'a booted image does not support this option; use the'

    enter_line "run 'latency/im*' -e branch-misses --unroll 24 --samples 5 --statistic min --align 128"
    wait_for_line '^latency/imul +\(3.00\) +1.00 +\([0-9.]+\)$'
    enter_line 'run latency/add latency/div --samples 100000 --timeout 3600 --format csv'
    wait_for_line '^barecount> .*csv$'
    run_tmux send-keys Space
    wait_for_line '^barecount: stopped by a key press$'
    [[ $(run_tmux capture-pane -p | grep -c ',latency/div,') == 0 ]]
    enter_line poweroff
    wait_for_exit
}

# type_keys TEXT: types lower-case letters, digits, spaces and slashes on the machine's keyboard.
type_keys() {
    fold -w1 <<<"$1" | sed 's|^ $|spc|; s|^/$|slash|; s|^-$|minus|; s|^=$|ret|; s|^^$|up|; s|.*|sendkey & 10|' |
        while read -r command; do echo "$command" && sleep 0.04; done | socat - unix:monitor >/dev/null
}

@test "the prompt works at the keyboard, and its runs are saved on the drive" {
    barecount image --then prompt -o disk.img
    attach_usb_drive disk.img
    COM1+=(-monitor "unix:monitor,server=on,wait=off")
    start_machine "${USB_DRIVE[@]}" -device VGA
    wait_until has_lines 'barecount>' 1
    type_keys 'run latency/add='
    wait_until has_lines run00001.jsl 1
    type_keys '^ --warm-up 100000 --loop 99999 --timeout 999='
    wait_until has_lines 'on uefi' 2
    type_keys x
    wait_until has_lines 'barecount: stopped by a key press' 1
    type_keys 'reboot='
    wait_for_exit
    barecount report disk.img --format json >out.json
    assert_records out.json 'results | length == 2 and .[0].counts.ticks.value and .[1].status == "skipped"'
}
