# The time of library routines in a hosted kernel, and in an ordinary program.
# shellcheck disable=SC2154 # tools/bench sets $barecount and $benches

bench_hosted() {
    local source=$benches/library_routines.c routine names=(memcmp exp qsort malloc snprintf)
    gcc -O2 -static -DORDINARY_PROGRAM -I "$benches/../../include" "$source" -lm -o ordinary
    echo "A library routine's time on host, over its time in an ordinary program (best of 15):"
    for routine in "${!names[@]}"; do
        for _ in {1..15}; do
            "$barecount" run "$source" -p "routine=$routine" --format json |
                jq -c --argjson peer "$(./ordinary "$routine")" 'select(.type == "result") | [.time.value, $peer]'
        done | jq -rs --arg name "${names[routine]}" \
            '"  \($name): \((map(.[0]) | min) / (map(.[1]) | min) * 1000 | round / 1000)"'
    done
}
