# --on host. `make bench` checks timing; these tests also pass on a loaded machine.
load ../support/common

@test "host is the default, and a missing count has a reason and no value" {
    barecount run -a 'imul rax, rax' -e BRANCHES,Cycles --format json >out
    assert_records out 'machine | .target == "host" and .cpu.clock_hz > 0 and .topology.threads > 0'
    assert_records out 'results[0].counts | has("BRANCHES") and .Cycles == .cycles and .cycles.value > 0 and
        all(.[]; has("value") != has("reason"))'
    assert_records out 'results[0].quiet.smi == "unknown"'
}

@test "a crash or an endless loop ends that kernel only" {
    run -1 barecount run --timeout 0.5 -o out.json -a 'nop; ud2' -a 'xor edx, edx; div rdx' \
        -a 'mov rax, [8]' -a 'xor esp, esp; push rax' -a 'jmp .' -a 'mov eax, 60; syscall' \
        -a 'std; pushf; or dword ptr [rsp], 0x40000; popf; int3' -a 'cli' -a nop
    assert_records out.json 'results | map(.status)[:8] ==
        ["fault", "fault", "fault", "fault", "timeout", "fault", "fault", "fault"]'
    assert_records out.json 'results[0].fault == {name: "invalid opcode (#UD)", stage: "body", offset: 1}'
    assert_records out.json 'results[2].fault.address == "0x8" and results[8].counts.cycles.value != null'
    assert_records out.json '[results[:8][].counts[] | has("value")] | any | not'
}

@test "a kernel that blocks the timer's signal is killed" {
    run -1 barecount run --timeout 0.2 -o out.json --init 'mov qword ptr [rsi], -1' \
        -a 'mov eax, 14; xor edi, edi; mov r10d, 8; syscall; jmp .' -a nop
    assert_records out.json 'results[0].status == "timeout" and results[1].counts.cycles.value != null'
}

@test "a process that a kernel forks runs none of its code" {
    # One fork. The child would mark the area that both share, and the parent waits for its end.
    barecount run -o out.json -a nop --once 'mov eax, 57; syscall; test eax, eax; jnz 1f
        mov byte ptr [r14], 1; mov eax, 60; syscall
        1: mov edi, eax; xor esi, esi; xor edx, edx; mov eax, 61; syscall
        cmp byte ptr [r14], 0; je 2f; ud2; 2:'
    assert_records out.json 'results | length == 1 and .[0].fault == null'
}

@test "each sample starts from the same registers, and from what the one-time set-up left" {
    barecount run -o out.json --single --once 'pcmpeqd xmm3, xmm3; mov qword ptr [r14], 7' \
        --init 'or rax, rbx; or rax, r15; pmovmskb ecx, xmm3; stmxcsr [rsi]; add ecx, [r14]
            add ecx, [rsi]; lea rax, [rax + rcx - 0xffff - 7 - 0x1f80]; test rax, rax; jz 1f; ud2; 1:' \
        -a 'inc rbx; inc r15; pxor xmm3, xmm3; mov dword ptr [rdi], 0x9fc0; ldmxcsr [rdi]'
    assert_records out.json 'results[0].counts.cycles.value != null'
}

@test "the first copy has the requested alignment" {
    barecount run -o out.json --single --align 256 --align-offset 5 \
        -a 'lea rax, [rip - 7]; cmp al, 5; je 1f; ud2; 1:'
    assert_records out.json 'results[0] | .align == 256 and .align_offset == 5 and .fault == null'
}

@test "the loop count keeps an advancing pointer inside the scratch area" {
    barecount run -o out.json -a 'add r14, 512; mov rax, [r14]'
    assert_records out.json 'results[0] | .counts.cycles.value > 0 and 2 * .unroll * .loop * 512 <= 524288'
}

@test "--raw keeps every sample, and a sweep gives a result for each value" {
    barecount run memory/latency -p size=4K..16K*2 --samples 20 --raw -o out.json
    assert_records out.json 'results | map(.params.size) == [4096, 8192, 16384] and
        all(.samples == (.counts.cycles.samples | length)) and
        all(.counts.cycles | (.samples | min) == .min)'
}

@test "a count outside bc_expect's range fails with its verdict" {
    printf 'bc_expect ticks, 1000000, 2000000\nimul rax, rax\n' >expect.s
    run barecount run expect.s -o out.json
    assert_records out.json 'results[0] | [.status, .counts.ticks.expect.verdict] |
        . == ["error", "fail"] or . == ["noisy", "noisy"]'
}

@test "noise shows the spread and the longest gap" {
    run -0 barecount run noise --samples 50
    assert_contains "$output" 'spread: '
    assert_contains "$output" ' ns'
    assert_contains "$output" 'smis: unknown'
}

@test "options that need bare metal are rejected" {
    for option in --ring=0 --memory=uc --prefetch=off --turbo=off; do
        run -2 barecount run -a nop "$option"
        assert_contains "$output" 'needs the bare machine'
    done
}

@test "code and buffers that exceed their limits are errors" {
    run -1 barecount run -a '.fill 1000, 1, 0x90' --unroll 1000000
    assert_contains "$output" 'at most 64 MiB'
    run -1 barecount run memory/latency -p size=1000G
    assert_contains "$(tr -s '\n ' ' ' <<<"$output")" 'MiB are free'
}
