#!/usr/bin/env bats
# The kernels of core/, frontend/ and branch/. QEMU counts their instructions exactly.
load ../support/common

KERNELS=(core frontend branch/{btb,history,indirect,penalty,return-stack})

# add_sweep NAME LOW HIGH STEP: adds both ends of a kernel's range, and a seeded value between them.
add_sweep() {
    SWEEPS+=(-p "$1=$2,$(($2 + $4 * (1 + RANDOM % (($3 - $2) / $4 - 1)))),$3")
}

choose_sweeps() {
    RANDOM=7
    SWEEPS=()
    add_sweep window 32 1280 2
    add_sweep writes 16 768 1
    add_sweep loads 16 768 2
    add_sweep stores 8 320 1
    add_sweep waiting 8 384 1
    add_sweep length 384 12288 12
    add_sweep size 14336 131072 1024
    add_sweep pages 16 384 1
    add_sweep jumps 8 65536 4
    add_sweep distance 8 384 2
    add_sweep targets 8 8192 8
    add_sweep depth 4 192 1
}

# assert_instruction_counts ARCH OBJECT: OBJECT gives each kernel's instructions per copy, from $p and $work.
# A figure is correct only if the declared number of fillers, jumps or calls was executed.
assert_instruction_counts() {
    choose_sweeps
    barecount run --arch "$1" --on qemu --format json --samples 2 "${KERNELS[@]}" "${SWEEPS[@]}" >out.jsl
    assert_records out.jsl 'results | map(select(.status == "skipped").kernel) | unique == ["core/warm-up-512"]'
    # shellcheck disable=SC2016 # jq expands them
    assert_records out.jsl 'results | map(select(.status != "skipped") | .params as $p | .work as $work
        | {kernel, $p, actual: .counts.instructions.value, expected: ({
            "core/rename": $work, "frontend/fusion": $work, "frontend/decode": ($work + 2),
            "frontend/uop-cache": ($work + 2), "frontend/itlb": ($work + 1),
            "core/denormal": 1, "core/zero-idiom": 2, "core/move-elimination": (1 + $p.moved + $p.moved),
            "branch/indirect": (137 * 1024 + 5)} + '"$2"')[.kernel]})
        | (map(.kernel) | unique | length == 22) and
          map(select(.actual as $actual | [.expected] | flatten | $actual >= min and $actual <= max | not) | debug) == []'
}

@test "each x86 kernel runs the work that it declares, over its whole range" {
    # shellcheck disable=SC2016
    assert_instruction_counts x86_64 '{
        "core/reorder-buffer": ($p.window + 20), "core/integer-registers": ($p.writes + $p.padding + 33),
        "core/vector-registers": ($p.writes + $p.padding + 24), "core/load-queue": ($p.loads + $p.padding + 34),
        "core/store-queue": ($p.stores + $p.padding + 33), "core/scheduler": ($p.waiting + $p.padding + 34),
        "core/warm-up": (6144 * 10 + 4), "frontend/icache": (($work // 0) * 13 + 3),
        "frontend/fetch": (($work // 0) / 8 + 2),
        "branch/btb": ($work + ($work // 0) / ($p.jumps // 1) + 3), "branch/return-stack": ($work + $work),
        "branch/history": [427, 430], "branch/penalty": (if $p.random == 0 then 83 else [76, 92] end)}'
}

@test "each Arm kernel runs the work that it declares, over its whole range" {
    require_aarch64
    # shellcheck disable=SC2016
    assert_instruction_counts aarch64 '{
        "core/reorder-buffer": ($p.window + 15), "core/integer-registers": ($p.writes + $p.padding + 16),
        "core/vector-registers": ($p.writes + $p.padding + 19), "core/load-queue": ($p.loads + $p.padding + 21),
        "core/store-queue": ($p.stores + $p.padding + 20), "core/scheduler": ($p.waiting + $p.padding + 21),
        "core/warm-up": (6144 * 10 + 3), "frontend/icache": (($work // 0) * 9 + 4),
        "frontend/fetch": (($work // 0) / 4 + 2),
        "branch/btb": ($work + ($work // 0) / ($p.jumps // 1) * 2 + 2), "branch/return-stack": (($work // 0) * 4 - 2),
        "branch/history": [418, 432], "branch/penalty": (if $p.random == 0 then 98 else [84, 114] end)}'
}

@test "an in-order scalar core shows no out-of-order window, predictor or rename optimization" {
    barecount run --on qemu --format json --samples 2 frontend/{decode,fusion,uop-cache} \
        core/{reorder-buffer,store-queue,rename,move-elimination,zero-idiom,denormal} branch/{history,return-stack} >out.jsl
    assert_records out.jsl 'map(select(.type == "figure")) | INDEX(.name)
        | ([.["Reorder buffer", "Store queue", "Uop cache", "Branch history", "Return address stack"].reason]
            | unique == ["no clear step"])
        and ([.["Move elimination", "Zeroing idiom", "Macro-op fusion",
            "Denormal penalty"].value] | unique == [0])
        and (.["Rename width"].value / .["Decode width"].value - 1 | fabs < 0.01)'
}

# write_model KERNEL WINDOW: the kernel's parameters and figure, with the body of a core that is
# twice as slow once the queue holds over 116 entries or the reorder buffer over WINDOW.
write_model() {
    barecount list kernels "core/$1" --show-code | grep -E '^bc_(param|figure) ' >header
    local param
    param=$(sed -n 's/^bc_param \(.*\), .*?.*/\1/p' header)
    cat header - >"$1-$2.s" <<END
bc_body
        bc_set rax, $param
        bc_set rdx, padding
        add rdx, rax
        mov ecx, 200
        cmp rax, 116
        ja 1f
        cmp rdx, $2
        ja 1f
        mov ecx, 100
1:      loop 1b
END
}

@test "a queue has a size only if its own limit is met before the reorder buffer's" {
    for kernel in load-queue store-queue scheduler {integer,vector}-registers; do
        write_model "$kernel" 256
        write_model "$kernel" 100
    done
    barecount run --on qemu --format json --samples 2 --unroll 1 --loop 0 ./*-256.s ./*-100.s \
        -p{loads,stores,waiting,writes}='32..192?4' >out.jsl
    assert_records out.jsl 'map(select(.type == "figure") | .value // .reason) ==
        [(range(5) | 116), (range(5) | "another structure fills first")]'
}

@test "both architectures declare the same parameters and figure for each queue" {
    for kernel in load-queue store-queue scheduler {integer,vector}-registers; do
        diff <(grep -E '^bc_(param|figure) ' "$ROOT/bench/builtin/kernels/x86_64/core/$kernel.s") \
            <(grep -E '^bc_(param|figure) ' "$ROOT/bench/builtin/kernels/aarch64/core/$kernel.s")
    done
}

@test "a parameter value outside a kernel's supported range is an error" {
    run -1 barecount run --samples 2 frontend/itlb branch/history core/reorder-buffer \
        -p pages=15,513 -p distance=385 -p window=6 -o out.json
    assert_records out.json 'results | length == 4 and all(.status == "error")'
}
