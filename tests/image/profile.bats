#!/usr/bin/env bats
# `profile`: on the host's clock, under the model, and against QEMU's Arm PMU.
# shellcheck disable=SC2016 # $names in single quotes are jq's
load ../support/common
load ../support/boot

SPLIT=$ROOT/tests/kernels/split.c

# assert_profile KERNEL FILTER: the jq filter is true of each profile in out.jsl whose kernel's name ends with KERNEL.
assert_profile() {
    assert_records out.jsl "def share(f): (map(select(f).samples) | add // 0) / (map(.samples) | add) * 100;
        def paths: [.stacks[].frames | join(\";\")];
        map(select(.type == \"profile\" and (.kernel | endswith(\$name)))) | length > 0 and all($2)" --arg name "$1"
}

# Every stack is one that the program can have.
SPLIT_STACKS='paths - ["bc_body", "bc_body;seventy", "bc_body;middle", "bc_body;middle;twenty",
    "bc_body;inlined", "bc_body;inlined;ten"] == []'

assert_split_shares() {
    assert_profile split.c '[.functions | share(.name == "seventy") - 70, share(.name == "twenty") - 20,
        share(.name == "ten") - 10] | all(fabs <= 2)'
    assert_profile split.c "$SPLIT_STACKS"
    assert_profile split.c '.samples > 9000 and .source == "emulated" and (.note | test("arrive late"))'
    assert_profile split.c '.lines[0] | .text == "LEAF(seventy)" and (.file | endswith("split.c"))'
}

@test "a profile saved on a drive splits 70/20/10, and has symbol names without the source" {
    cp "$SPLIT" split.c
    barecount image profile split.c -e instructions --timeout 20 --then shutdown -o disk.img
    rm split.c
    attach_usb_drive disk.img
    boot_machine -icount shift=7,sleep=off -kernel "$ROOT/build/sim.efi" -append cpu=skylake "${USB_DRIVE[@]/,bootindex=0/}"
    grep -q '^sim: restored' serial.txt
    run ! grep 'sim: violation' serial.txt
    grep -Eq '^ +(69|70|71)\.[0-9] +0\.9 +[0-9.]+ +seventy$' serial.txt
    barecount report disk.img -o out.jsl --format json
    assert_split_shares
    assert_records out.jsl 'results[0].status == "ok"'
    barecount report disk.img -o stacks.folded
    grep -Eq '^split.c n=40 \[emulated instructions\];bc_body;middle;twenty [0-9]+$' stacks.folded
}

print_spin_loop() {
    echo "mov ecx, $1; 1: dec ecx; jnz 1b"
}

# r12 occurs only in scenario 1.
@test "AMD in ring 3: any event, late interrupts, and kernels that fail" {
    cat >phases.s <<EOF
bc_param iterations, 20
bc_body
    call quiet
    call busy
    call quiet
bc_text
quiet: $(print_spin_loop 3000)
    ret
busy: $(print_scenario_switch 1)
    bc_set rdx, iterations
2:  dec rdx
    jnz 2b
    $(print_scenario_switch 0)
    ret
EOF
    run -1 barecount profile phases.s "$SPLIT" -a "$(print_scenario_switch 1); cmp qword ptr [r14], 10000; jb 1f; ud2; 1: inc qword ptr [r14]" \
        -p iterations=20,20000 -a '1: jmp 1b' --timeout 2 --ring 3 --samples 200 -e r12,r4003,r13 --format json -o out.jsl \
        --on qemu:zen4,others=0,r4003=20,scenario=1,r12=5
    assert_profile phases.s '.event != "r12" or (.functions | share(.name == "busy") > 99)'
    # In a loop this short, the interrupt arrives only after the loop has ended.
    assert_profile phases.s '.event != "r12" or .params.iterations > 20 or (.instructions | share(.text == "ret") > 90)'
    assert_profile phases.s '.event != "r12" or .params.iterations == 20 or (.instructions | share(.text == "ret") < 5)'
    assert_profile split.c ".event == \"r4003\" and .samples > 100 and $SPLIT_STACKS"
    assert_records out.jsl 'results | map(.status) == ["error", "error", "error", "fault", "timeout"]
        and (.[0] | .message == "no profile: r13: the kernel does not cause this event" and .counts.instructions.value > 0)'
}

@test "Arm at EL1 splits 70/20/10" {
    require_aarch64
    barecount profile "$SPLIT" -e instructions,cycles --arch aarch64 --on qemu:cortex-a72 --format json -o out.jsl
    assert_split_shares
    assert_records out.jsl 'map(.event // empty) == ["cycles", "instructions"]'
}

@test "Arm at EL2 splits 70/20/10, and interrupts keep every register" {
    require_aarch64
    local set='' check=''
    for n in {2..17} {19..26} 28 29 30; do
        set+="mov x$n, $n; "
        check+="cmp x$n, $n; bne 9f; "
    done
    local job=(--arch aarch64 --format json -o out.jsl --init "$set index z0.d, 0, 1; index z31.d, 0, 1; ptrue p0.d"
        -a "$check index z1.d, 0, 1; cmpne p1.d, p0/z, z0.d, z1.d; bne 9f; cmpne p1.d, p0/z, z31.d, z1.d; beq 1f; 9: udf 0; 1:")
    barecount profile "$SPLIT" -e instructions --on qemu:max,el2 "${job[@]}"
    assert_split_shares
    assert_profile 1: '.samples > 9000'
    barecount profile --on qemu:max --ring 3 --samples 100 "${job[@]}"
    assert_profile 1: '.samples > 90'
}

@test "on the host, stacks pass through linked files, and set-up and pauses are left out" {
    cat >k.c <<'EOF'
#include <barecount.h>
void compiled(int), built(int), assembled(void);
__attribute__((noipa)) static void spin(int n) { while (n--) BC_HIDE(n); }
__attribute__((noipa)) static void hidden(int n) { while (n--) BC_HIDE(n); }
__attribute__((noipa)) static void deep(int n) { if (n) deep(n - 1); else spin(30000); BC_BARRIER(); }
void bc_init(void) { hidden(20000); }
void bc_body(void)
{
    compiled(30000), built(30000), assembled(), deep(2), deep(200);
    BC_PAUSE(); hidden(20000); BC_RESUME();
}
EOF
    local pair='__attribute__((noipa)) static void INNER(int n) { while (n--) __asm__ volatile(""); }
        void OUTER(int n) { volatile char frame[99]; frame[0] = 0; INNER(n); frame[1] = 0; }'
    echo "$pair" | sed 's/INNER/spin/g; s/OUTER/compiled/' >compiled.c
    echo "$pair" | sed 's/INNER/inner/g; s/OUTER/built/' | gcc -O2 -xc -c -o built.o -
    printf '%s\n' '.globl assembled' 'assembled: push rbx; sub rsp, 24; call leaf; add rsp, 24; pop rbx; ret' \
        "leaf: $(print_spin_loop 30000); ret" >assembled.s
    local job=(k.c --link compiled.c --link built.o --link assembled.s --format json)
    barecount profile "${job[@]}" --samples 1000 -o out.jsl
    assert_profile k.c '["bc_body;compiled;spin (compiled.c)", "bc_body;built;inner", "bc_body;assembled;leaf",
        "bc_body;deep;deep;deep;spin"] - paths == []'
    assert_profile k.c '.outside > 0 and all(.functions[]; .name != "hidden")
        and all(.stacks[].frames; .[0] == "bc_body" or (.[0] == "[unknown]" and length == 129))'
    assert_profile k.c '.broken == 0 and .samples == (.functions[] | select(.name == "bc_body").total)'
    assert_profile k.c '.samples as $all | all(.functions, .instructions, .stacks; map(.samples) | add == $all)'
    assert_profile k.c 'any(.lines[]; .file == "assembled.s" and .line == 3)'
    assert_records out.jsl '(machine.pmu.kind != "none") or (.[2] | .event == "time" and .source == "estimate" and (.note | test("clock")))'
    # Profiling does not change the code.
    barecount run "${job[@]}" --samples 1 >plain.jsl
    [[ $(jq -r '.code_hash // empty' out.jsl) == "$(jq -r '.code_hash // empty' plain.jsl)" ]]
}

@test "totals that lack callers are labelled" {
    printf '%s\n' bc_body 'mov edx, 5000; call down' bc_text \
        "down: dec edx; jz 2f; call down; ret; 2: $(print_spin_loop 300000); ret" >deep.s
    barecount profile deep.s --samples 50 --format json -o out.jsl
    assert_profile deep.s '.broken > 0 and .broken + ([.functions[] | select(.name == "bc_body").total] | add // 0) == .samples'
    assert_contains "$(barecount report out.jsl)" 'Totals are lower bounds'
}

@test "assembly, snippets and built-in kernels have lines or instructions, in every format" {
    printf '%s\r\n' bc_body '    mov ecx, 999' 'top: imul rax, rax' '    dec ecx  ' '    jnz top' >loop.asm
    barecount profile loop.asm latency/imul -a 'imul rax, rax; imul rax, rax' --samples 100 --format json -o out.jsl
    assert_profile loop.asm '.lines[0] | .file == "loop.asm" and ([.line, .text] | IN([3, "top: imul rax, rax"], [4, "dec ecx"], [5, "jnz top"]))'
    assert_profile latency/imul '.lines[0].text | startswith("imul")'
    assert_profile 'rax, rax' '.lines == [] and all(.instructions[]; .text == "imul rax, rax") and paths == ["bc_body"]'
    barecount report out.jsl --format csv >out.csv
    [[ $(head -n1 out.csv) == *,samples,percent,margin && $(grep -c '^run,' out.csv) == 1 ]]
    run barecount report out.jsl --format folded
    assert_contains "$output" 'imul rax, rax, imul rax, rax ['
    run barecount report out.jsl
    assert_contains "$output" 'arrive late'
    assert_contains "$output" '+- is the sampling error'
}

@test "a job that cannot be profiled or folded is reported with the cause" {
    run -1 barecount profile -a ud2 --format folded
    assert_contains "$output" 'ud2: fault: invalid opcode'
    run -2 barecount run -a nop --format folded
    run -2 barecount run -a nop --period 100
    run -2 barecount profile
    assert_contains "$output" 'name a kernel to profile'
    barecount run -a nop --format json >plain.jsl
    echo 'nop [cycles];body 1' >old.folded
    run -1 barecount report plain.jsl -o old.folded
    assert_contains "$output" 'no profile to fold'
    [[ $(<old.folded) == 'nop [cycles];body 1' ]]
    run -1 barecount profile -a nop -e aperf
    assert_contains "$output" 'no profile: aperf'
}
