# The replacement policy of L1D, in ten separate runs.
# shellcheck disable=SC2154 # tools/bench sets $barecount

bench_cache() {
    echo "Ten runs of cache policy (the target: 9 alike, at most 5 s, 950 of 1,000 sequences):"
    for _ in {1..10}; do
        env time -f %e -o seconds "$barecount" cache policy --format json |
            jq -c 'select(.type == "cache")' >record
        jq -c --argjson seconds "$(tail -n1 seconds)" '. + {$seconds}' record
    done | jq -rs 'group_by(.policy // .verdict // .status) | sort_by(-length)[] |
        "  \(.[0] | .policy // .verdict // .status): \(length) runs, at most \(map(.seconds) | max) s, " +
        "at least \(map(.predicted // 0) | min) of \(map(.fresh // 0) | max) fresh sequences predicted"'
}
