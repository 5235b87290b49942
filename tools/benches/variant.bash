# How often the gate of `run --variant` errs. It shares the settings of repeatability.bash, and:
# shellcheck disable=SC2154 # tools/bench sets $barecount and $benches
#
#   TRIAL_COUNT     commands for each routine and amount of work: 25
#   ROUTINES        names from routines/: crc32 polynomial scan extra/sum extra/library

measure_variant() {
    local routine trial percent status
    for routine in ${ROUTINES:-crc32 polynomial scan extra/sum extra/library}; do
        for ((trial = 0; trial < ${TRIAL_COUNT:-25}; trial++)); do
            for percent in 100 103; do
                status=0
                "$barecount" run "$benches/routines/$routine.c" --variant old= \
                    --variant "new=-DWORK_PERCENT=$percent" --fail-above 2 \
                    -o "current-${routine##*/}-$percent-$trial.json" 2>>current.log || status=$?
                echo "{\"routine\": \"$routine\", \"percent\": $percent, \"status\": $status}"
            done
        done
    done >current.outcomes
}

summarise_variant() {
    [[ $1 == current ]] || return 0
    # shellcheck disable=SC2016 # the $ names are jq's
    jq -rs 'def count_status($status): map(select(.status == $status)) | length;
        group_by([.percent, .routine])[] |
        "  \(.[0].routine), \(.[0].percent - 100)% more work: of \(length), \(count_status(0)) pass, " +
        "\(count_status(1)) fail and \(count_status(3)) are undecided"' current.outcomes
}

bench_variant() {
    run_conditions variant "The 2% gate of --variant (the aims: 95% of a planted 3% fail, 1% false alarms)"
}
