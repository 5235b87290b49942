# The latency curve against uarch-bench.
# shellcheck disable=SC2154 # tools/bench sets $barecount

# Those of uarch-bench's memory/load-serial, in KiB.
CURVE_SIZES=(16 24 30 31 32 33 34 35 40 48 56 64 80 96 112 128 196 252 256 260 384 512 1024 2048 4096
    8192 16384 32768 65536 131072 262144)

bench_curve() {
    local sizes
    printf -v sizes '%sK,' "${CURVE_SIZES[@]}"
    env time -f %e -o seconds "$barecount" run memory/latency -p "size=${sizes%,}" -o curve.json
    echo "The latency curve over ${#CURVE_SIZES[@]} sizes takes $(<seconds) s"
    if [[ -z ${UARCH_BENCH-} ]]; then
        echo "  To compare it with uarch-bench, set UARCH_BENCH to the full path of its binary."
        return
    fi
    env time -f %e -o peer_seconds "$UARCH_BENCH" --test-name='memory/load-serial/*' >peer.txt 2>/dev/null
    # Near a cache's capacity the time depends on physical page placement, so those sizes are
    # omitted.
    jq -rs --rawfile peer peer.txt --argjson seconds "$(<seconds)" --argjson peer_seconds "$(<peer_seconds)" '
        ([$peer | scan("([0-9]+)-KiB serial loads +([0-9.]+)") | {key: .[0], value: (.[1] | tonumber)}]
            | from_entries) as $cycles |
        (.[0].cpu.caches | map(select(.kind != "instruction").size)) as [$l1, $l2] |
        map(select(.type == "result") | .params.size as $size |
            {$size, error: (.counts.cycles.value / $cycles["\($size / 1024)"] - 1 | fabs * 100)}) as $points |
        def worst($name; $low; $high): $points | map(select(.size >= $low and .size <= $high).error) |
            "  \($name): \(length) sizes, which differ by at most \(max * 100 | round / 100)% (the aim is 2%)";
        "  uarch-bench takes \($peer_seconds) s: a ratio of 1/\($peer_seconds / $seconds | round) (the aim is 1/20)",
        worst("L1"; 0; $l1 * 0.9), worst("L2"; $l1 * 1.15; $l2 * 0.4)' curve.json
}
