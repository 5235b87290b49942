# shellcheck shell=bash disable=SC2154 # tools/bench sets $barecount

bench_core() {
    echo "The groups frontend, branch and core on host (minimum, median and maximum of 10 runs):"
    for run in {1..10}; do
        env time -f '{"type":"figure","kernel":"","name":"Seconds","value":%e}' -o "core$run.time" \
            "$barecount" run frontend branch core -o "core$run.json" 2>/dev/null
    done
    jq -rs 'map(select(.type == "figure")) | group_by(.kernel, .name)[] | length as $runs |
        .[0].name as $name | map(.value // empty | . * 100 | round / 100) | sort |
        "  \($name): \(.[0]), \(.[length / 2 | floor]), \(.[-1])" +
        if length < $runs then "; no value in \($runs - length)" else "" end' core*.json core*.time
}
