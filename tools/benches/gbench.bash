# One file under barecount and under Google Benchmark, whose library Debian's libbenchmark-dev has.
# shellcheck disable=SC2154 # tools/bench sets barecount and benches

# time_gbench_run OUTPUT COMMAND...: appends the JSON of COMMAND, with its seconds, to OUTPUT.
time_gbench_run() {
    local start=$EPOCHREALTIME
    "${@:2}" >run.json
    jq -c ".seconds = $EPOCHREALTIME - $start" run.json >>"$1"
}

# Neither side's time includes compiling: a first run fills barecount's cache.
bench_gbench() (
    export LC_ALL=C XDG_CACHE_HOME=$work_directory
    local source=$benches/../../examples/gbench.cpp
    local ours=("$barecount" run "$source" --filter memcpy --format gbench)
    g++ -O2 "$source" -lbenchmark -o peer
    "${ours[@]}" >/dev/null
    for _ in {1..15}; do
        time_gbench_run ours.json "${ours[@]}"
        time_gbench_run peer.json ./peer --benchmark_filter=memcpy --benchmark_format=json
    done
    echo "Six sizes of memcpy, against Google Benchmark's defaults (medians of 15 runs):"
    jq -rn --slurpfile ours ours.json --slurpfile peer peer.json '
        def quantile(fraction): sort | .[(length - 1) * fraction | round];
        def fixed: . * 100 | round / 100;
        def times($index): map(.benchmarks[$index].real_time);
        def summary: "\(quantile(0.5) | fixed) ns, interquartile range " +
            "\((quantile(0.75) - quantile(0.25)) / quantile(0.5) * 100 | fixed)%";
        ([$ours, $peer] | map(map(.seconds) | quantile(0.5)) |
            "  \(.[0] * 1000 | round) ms against \(.[1] * 1000 | round) ms: " +
            "\(.[1] / .[0] | fixed) times sooner"),
        ($ours[0].benchmarks | keys[] as $index | "  \(.[$index].name): " +
            "\($ours | times($index) | summary), against \($peer | times($index) | summary)")'
)
