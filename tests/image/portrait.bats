#!/usr/bin/env bats
# Searched sweeps, figures and the portrait. The PMU model's cycles are exact, so steps are too.
# shellcheck disable=SC2016,SC2154 # $ is for jq; bats sets $stderr
load ../support/common
load ../support/boot

# Writes step.s, which runs eleven times as many instructions for n >= 100.
write_step_kernel() {
    cat >step.s <<'END'
bc_param n, 10..199?1
bc_figure "Edge, found", "byte", "step(1) + 1", "l1d.size"
bc_figure "Taller", "yes/no", "level(0) > 2 * level(1) and figure('Edge, found') == 100"
bc_figure "Second", "", "step(2)"
bc_confirm "Edge, found", branch-misses
bc_repeat 1 + n / 100 * 10
        nop
bc_end
END
}

# assert_result_indices FILE: the results are as many as planned, and numbered without a gap.
assert_result_indices() {
    assert_records "$1" 'map(select(.type == "result" or .type == "cache").index) == [range(machine.planned)] and .[-1].results == machine.planned'
}

@test "each of two cores runs its own search, and its figures follow the kernel's results" {
    write_step_kernel
    barecount run step.s -a 'bc_skip "not here"' --cpus 0,1 --on qemu --samples 3 -o out.json
    assert_result_indices out.json
    assert_records out.json 'results | map(select(.kernel == "step.s")) | group_by(.cpu) | length == 2 and
        all(map(.params.n) | . == unique and length < 30 and contains([10, 99, 100, 199]))'
    assert_records out.json '.[-9:-3] | map([.cpu, .value // .reason]) ==
        ([0, 1] | map([., 100], [., 1], [., "no clear step"]))'
    assert_records out.json '.[-9] | .source == "emulated" and .step == 99 and .claim == 49152 and .confirmed == null'
    assert_records out.json 'results | (.[0].counts | has("branch-misses")) and .[-1].message == "not here"'
    run -0 barecount report out.json
    [[ $output =~ Edge,\ found\ +\(100\)\ bytes\ \[49152\] && $output == *'step.s, cpu 1'* ]]
    assert_contains "$(barecount report out.json --format csv)" ',"Edge, found",100.0,,byte,emulated,'
}

@test "a reset during a search fails only that curve, and each figure is reported once" {
    write_step_kernel
    barecount image step.s -a 'bc_param m, 1..4?1; mov dx, 0xcf9; mov al, 6; out dx, al; jmp .' \
        -a 'bc_figure "Later", "", "claim(line) * 0 + 7"; nop' \
        --ring 0 --samples 3 --format json --then shutdown -o disk.img
    boot_usb_drive disk.img
    cp serial.raw first.raw
    boot_usb_drive disk.img
    cat first.raw serial.raw >both.raw
    for source in disk.img both.raw; do
        barecount report $source -o out.json
        assert_result_indices out.json
        assert_records out.json 'results | map(select(.status == "fault").params.m) == [1, 2, 3, 4]'
        assert_records out.json 'map(select(.type == "figure").name) == ["Edge, found", "Taller", "Second", "Later"]'
    done
}

# bats test_tags=both
@test "an emulated machine boots a short portrait, shows progress, and ends on the summary" {
    barecount image --then shutdown -o disk.img
    boot_usb_drive disk.img -m 1024
    barecount report disk.img -o out.json
    assert_result_indices out.json
    assert_records out.json 'results | length < 500 and all(.summarised)'
    assert_records out.json 'map(select(.type == "figure")) | any(.name == "L1D size") and
        all(.source == "emulated" or .reason != null)'
    grep -aq $'[0-9] of [0-9]* results\r[0-9]' serial.raw
    assert_contains "$(<serial.txt)" '== memory ='
    [[ $(<serial.txt) != *size=4K* && $(barecount report disk.img | wc -L) -lt 80 ]]
}

@test "on the host: NASM and C, page sizes, a search that kills its process, and -p" {
    cat >k.asm <<'END'
bc_param n, 2
bc_buffer small, 4M, 4K, 4K
bc_rise 30
bc_figure "From NASM", "", "n * 3"
bc_confirm "From NASM", branches
        nop
END
    cat >k.c <<'END'
#include <barecount.h>
BC_PAGED_BUFFER(char, odd, "4K", "4K", "8K");
BC_FIGURE("From C", "", "figure('From NASM') + 1", "line");
BC_CONFIRM("From C", "branches");
BC_RISE("30");
void bc_body(void) {}
END
    printf '#include <barecount.h>\nBC_SKIP("no");\nvoid bc_body(void) {}\n' >skip.c
    run -1 barecount run k.asm -a 'bc_param m, 1..9?4; mov eax, 231; syscall' k.c skip.c \
        memory/latency -p size=16K --samples 3 -o out.json
    assert_result_indices out.json
    assert_records out.json 'map(select(.type == "figure") | [.name, .value]) == [["From NASM", 6], ["From C", 7]]'
    assert_records out.json 'results | .[0].buffers.small.page_size == 4096 and (.[1:4] | map(.params.m)) == [1, 5, 9]
        and (.[4].message | test("must be 4K, 2M")) and .[5].status == "skipped" and .[6].passes == 1'
}

@test "invalid searches and figures are rejected before anything runs" {
    while IFS='|' read -r snippet message; do
        run --separate-stderr -2 barecount run -a "$snippet; nop"
        assert_contains "$stderr" "$message"
    done <<'END'
bc_param n, 1..9?1,20|must be the only range
bc_param n, -4..9?1|below 0
bc_param n, 1..9?0|never reach
bc_param n, 1..9?1; bc_param m, 1..9?1|only one parameter can be searched
bc_figure "A", "", "step(1"|bc_figure "A": a ')' is missing
bc_figure "A", "", "1", "l4.size"|not a claim
bc_figure "A", "", "1"; bc_figure "a", "", "2"|defined twice
bc_figure "A", "", "1"; bc_team pairs|bc_team
bc_confirm "A", branches|no figure "A"
bc_rise 0|a percentage
END
    run -0 barecount list kernels portrait
    [[ $output == *memory/latency*system/cpuid* && $output != *selftest/* ]]
    run -2 barecount run portriat
    assert_contains "$output" 'did you mean portrait?'
}
