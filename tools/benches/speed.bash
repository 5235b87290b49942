# One snippet, against llvm-exegesis.
# shellcheck disable=SC2154 # tools/bench sets $barecount

bench_speed() {
    printf '.intel_syntax noprefix\n# LLVM-EXEGESIS-DEFREG RAX 1\nimul rax, rax\n' >imul.s
    local peer=(llvm-exegesis-22 --mode=latency --use-dummy-perf-counters --snippets-file=imul.s)
    echo "One snippet on host, against llvm-exegesis (median of 200 runs):"
    compare_times 200 "$barecount run -a 'imul rax, rax'" "${peer[*]}"
    echo "  $(measure_peak_memory "$barecount" run -a 'imul rax, rax') against $(measure_peak_memory "${peer[@]}")"
}
