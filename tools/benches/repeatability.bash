# Whether a stated uncertainty predicts a repeat, and how often the gate errs, idle and loaded.
# shellcheck disable=SC2154 # tools/bench sets $barecount, $benches and $work_directory
# shellcheck disable=SC2016 # the $ names are jq's
#
#   CONDITIONS      "idle loaded", or one of the two
#   HOG_COUNT       the busy loops of the loaded condition: 1
#   HOG_SECONDS     how long they run beside an instruction table: 5
#   RUN_COUNT       runs of each routine: 30
#   PORTRAIT_COUNT  portraits: 10
#   PAIR_COUNT      pairs of each kind for the gate: 200
#   PORTRAIT        the kernels or groups that stand for the portrait: portrait
#   FORMS           a pattern that narrows the instruction table
#   BASELINE        the absolute path of an older barecount, whose runs alternate with this one's
#   RESULTS         the absolute path of a directory in which to keep the records
#   PORTRAIT_TRUTH  published figures, as {"Reorder buffer": 448}; CPUID's claims are the rest

# start_busy_loops [SECONDS]: starts the busy loops, and ends them when the calling subshell exits.
start_busy_loops() {
    local i
    busy_loop_pids=()
    for ((i = 0; i < ${HOG_COUNT:-1}; i++)); do
        timeout "${1:-0}" sh -c 'while :; do :; done' >/dev/null &
        busy_loop_pids+=($!)
    done
    trap 'kill "${busy_loop_pids[@]}" 2>/dev/null || true' EXIT
}

# enter_output_directory NAME: changes to an empty directory for one part's records.
enter_output_directory() {
    local directory=${RESULTS:-$work_directory}/$1
    mkdir -p "$directory"
    cd "$directory" || return
    rm -f {current,baseline}[.-]*
}

# run_conditions PART TITLE: calls measure_PART and then summarise_PART under each condition.
run_conditions() {
    local condition build
    for condition in ${CONDITIONS:-idle loaded}; do
        [[ $condition =~ ^(idle|loaded)$ ]] ||
            { echo "CONDITIONS names '$condition'; use idle, loaded or both" >&2 && exit 2; }
        (
            enter_output_directory "$1-$condition"
            [[ $condition == idle ]] || start_busy_loops
            "measure_$1"
            for build in current ${BASELINE:+baseline}; do
                echo "$2, $condition, $build build:"
                "summarise_$1" "$build"
            done
        )
    done
}

get_program() {
    if [[ $1 == current ]]; then echo "$barecount"; else echo "$BASELINE"; fi
}

# run_build BUILD ARGUMENT...: runs the current or the baseline build, and logs time and memory.
run_build() {
    env time -f '{"seconds": %e, "kib": %M}' -a -o "$1.costs" \
        "$(get_program "$1")" "${@:2}" 2>>"$1.log" || { tail -n 5 "$1.log" >&2 && return 1; }
}

# repeat_run COUNT ARGUMENT...: saves COUNT runs of each build, each from a process of its own.
repeat_run() {
    local run build
    for ((run = 1; run <= $1; run++)); do
        for build in current ${BASELINE:+baseline}; do
            run_build "$build" run "${@:2}" -o "$build-$run.json"
        done
    done
}

# query_records ARGUMENT... PROGRAM: runs jq with the functions of repeatability.jq.
query_records() {
    jq -rn -L "$benches" "${@:1:$#-1}" "include \"repeatability\"; ${*: -1}"
}

summarise_costs() {
    query_records --slurpfile costs "$1.costs" '$costs |
        "  seconds: \(map(.seconds) | format_range); peak MiB: \(map(.kib / 1024) | format_range)"'
    [[ $1 == baseline ]] || return 0
    query_records --slurpfile current current.costs --slurpfile baseline baseline.costs '
        [$current, $baseline | map(.seconds) | median] |
        "  the current build takes \(.[0] / .[1] | round_hundredths) times as long"'
}

measure_routines() {
    repeat_run "${RUN_COUNT:-30}" "$benches"/routines/*.c \
        "$benches"/../../examples/{hash,search,sort,tile}.c -p size=16K
}

summarise_routines() {
    cat "$1"-*.json | query_records '
        [inputs | select(.type == "result") | .counts.cycles + {name: (.kernel | sub(".*/"; ""))}] |
        group_by(.name) | map(count_overlaps) | (.[], sum_overlaps) | format_overlaps'
    summarise_costs "$1"
}

bench_routines() {
    run_conditions routines "Ten C routines (the aims: 95% overlap; idle, a median uncertainty of 2%)"
}

measure_portrait() {
    local kernels
    read -ra kernels <<<"${PORTRAIT:-portrait}"
    repeat_run "${PORTRAIT_COUNT:-10}" "${kernels[@]}"
}

summarise_portrait() {
    cat "$1"-*.json | query_records --argjson truth "${PORTRAIT_TRUTH:-null}" '
        [inputs | select(.type == "figure")] | group_by(.kernel, .name) |
        (map(count_overlaps) | sum_overlaps,
            (map(select(.overlap_count < .pair_count)) | sort_by(.overlap_count / .pair_count)[:12][]) |
            format_overlaps),
        (.[] | ($truth[.[0].name] // .[0].claim // empty) as $expected | .[0].name as $name |
            (if $name == "L2 size" then 25 else 5 end) as $percent | length as $run_count |
            map(.value // empty) |
            "  \($name): \(format_range); \(map(select((. / $expected - 1 | fabs) <= $percent / 100)) |
                length) of \($run_count) within \($percent)% of \($expected)")'
    summarise_costs "$1"
}

bench_portrait() {
    run_conditions portrait "Portraits, and their worst figures (the aim: 95% overlap)"
}

# The first table of each build is the reference for the second, which is idle or starts loaded.
bench_tables() (
    [[ $(uname -m) == x86_64 ]] || return 0
    local build condition
    enter_output_directory tables
    for build in current ${BASELINE:+baseline}; do
        run_build "$build" instructions ${FORMS:+"$FORMS"} -o "$build-reference.json"
        for condition in ${CONDITIONS:-idle loaded}; do
            (
                [[ $condition == idle ]] || start_busy_loops "${HOG_SECONDS:-5}"
                run_build "$build" instructions ${FORMS:+"$FORMS"} -o "$build-$condition.json"
            )
            echo "Two instruction tables, the second started $condition, $build build (the aim: 99.9%):"
            query_records --slurpfile first "$build-reference.json" \
                --slurpfile second "$build-$condition.json" 'compare_tables($first; $second)'
        done
        summarise_costs "$build"
    done
)

# Each pair has one routine. The three variants have one base name, as in three checkouts.
measure_gate() {
    local routines=(crc32 polynomial scan) pair routine build variant prefix status
    local -A work_percent=([old]=100 [identical]=100 [planted]=104)
    for ((pair = 0; pair < ${PAIR_COUNT:-200}; pair++)); do
        routine=${routines[pair % ${#routines[@]}]}.c
        for build in current ${BASELINE:+baseline}; do
            prefix=$build-$pair
            for variant in identical old planted; do
                mkdir -p $variant
                printf '#define WORK_PERCENT %d\n#include "%s"\n' "${work_percent[$variant]}" \
                    "$benches/routines/$routine" >"$variant/$routine"
                run_build "$build" run "$variant/$routine" -o "$prefix-$variant.json"
            done
            for variant in identical planted; do
                status=0
                "$(get_program "$build")" compare "$prefix-old.json" "$prefix-$variant.json" \
                    --fail-above 2 >"$prefix-$variant.txt" 2>&1 || status=$?
                jq -cs --arg variant $variant --argjson status $status \
                    '{$variant, $status, noisy: any(.counts.cycles.noisy)}' \
                    "$prefix-old.json" "$prefix-$variant.json" >>"$build.outcomes"
            done
        done
    done
}

summarise_gate() {
    query_records --slurpfile outcomes "$1.outcomes" '
        def count_status($status): map(select(.status == $status)) | length;
        $outcomes | group_by(.variant)[] | map(select(.noisy | not)) as $clean |
        "  \(.[0].variant): of \(length) pairs, \(count_status(0)) pass, \(count_status(1)) fail " +
        "and \(count_status(3)) are undecided; of \($clean | length) with no noisy side, " +
        "\(format_share($clean | count_status(0) + count_status(1); $clean | length)) are decided"'
}

bench_gate() {
    run_conditions gate "The 2% gate on identical code and a planted 4% (the aims: 1% wrong, 90% decided)"
}
