# The instruction table: its speed against llvm-exegesis, and its figures against llvm-mca.
# shellcheck disable=SC2154 # tools/bench sets $barecount
# shellcheck disable=SC2016 # the $ names are jq's

# Runs llvm-exegesis once for each of a spread of opcodes, for a latency alone.
measure_exegesis_rate() {
    local start=${EPOCHREALTIME/[.,]/} opcode_count=0 elapsed_us=0 now
    for ((opcode = 400; opcode < 19000; opcode += 97)); do
        llvm-exegesis-22 --mode=latency --use-dummy-perf-counters --opcode-index=$opcode \
            >exegesis.txt 2>&1 || true
        now=${EPOCHREALTIME/[.,]/}
        # The time for rejected opcodes is not counted.
        if grep -q "^error: *''" exegesis.txt; then
            opcode_count=$((opcode_count + 1)) elapsed_us=$((elapsed_us + now - start))
        fi
        start=$now
    done
    jq -n "$opcode_count * 1e6 / $elapsed_us"
}

# One copy of each register form that needs no helper, as a region of its own.
compare_with_llvm_mca() {
    jq -r 'select(.throughput and (.throughput.bound | not) and (.form | test("m[0-9]|vm.\\b|\\{(er|sae)|\\[") | not)) |
        (.throughput.asm | capture("^.irp x,(?<x>\\w+)[^;]*; (?<text>[^;]*); .endr$") as $loop |
            $loop.text | sub("\\\\x"; $loop.x)) as $text |
        "# LLVM-MCA-BEGIN \(.index)\n\($text)\n# LLVM-MCA-END"' first.json |
        { echo .intel_syntax noprefix && cat; } >regions.s
    llvm-mca-22 -mcpu=native --instruction-tables --json --skip-unsupported-instructions=any \
        regions.s >model.json 2>/dev/null
    jq -rn --slurpfile model model.json --slurpfile measured_forms first.json '
        def is_near($x): [.value, .high // empty] | any((. - $x | fabs) <= ([0.1, 0.05 * $x] | max));
        $model[0] | .TargetInfo.CPUName as $cpu | .CodeRegions | map(
            .InstructionInfoView.InstructionList[0] as $mca | $measured_forms[(.Name | tonumber) + 1] |
            {throughput: (.throughput | is_near($mca.RThroughput)),
             latency: (.latency | map(select(.value and (.bound | not))) |
                 length == 0 or any(is_near($mca.Latency)))}) |
        "  of \(length) register forms, llvm-mca (\($cpu)) agrees within 0.1 cycle or 5% on " +
        "\(map(select(.throughput)) | length) throughputs and \(map(select(.latency)) | length) latencies"'
}

bench_instructions() {
    [[ $(uname -m) == x86_64 ]] || return 0
    local seconds memory
    echo "The instruction table on host:"
    env time -f '%e %M' -o cost "$barecount" instructions -o first.json
    read -r seconds memory <cost
    jq -rs --argjson seconds "$seconds" --argjson memory "$memory" --argjson peer "$(measure_exegesis_rate)" '
        map(select(.throughput)) | (length / $seconds) as $rate |
        "  \(length) forms and \(map(.latency[]) | length) latencies in \($seconds) s and " +
        "\($memory / 1024 | round) MiB, \(map(select(.status != "ok")) | length) forms noisy",
        "  \($rate | round) forms a second, against \($peer * 10 | round / 10) opcodes for " +
        "llvm-exegesis: a ratio of \($rate / $peer * 10 | round / 10)"' first.json
    compare_with_llvm_mca
}
