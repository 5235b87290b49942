# `report` on large files, in each format, against jq.
# shellcheck disable=SC2154 # tools/bench sets $barecount

# generate_results COUNT: sweeps of 200 points with six events each, no two results alike.
generate_results() {
    "$barecount" run -a nop --format json | sed -n 1p
    awk -v total="$1" 'BEGIN {
        split("cycles instructions branches branch-misses l1d.replacement ref-cycles", events)
        for (i = 0; i < total; i++) {
            size = (i % 200 + 1) * 4096
            printf "{\"type\":\"result\",\"kernel\":\"group%d/kernel-%d\",\"params\":{\"size\":%d},", i / 5000, i / 200, size
            printf "\"index\":%d,\"cpu\":0,\"site\":{\"socket\":0,\"core\":0,\"thread\":0,\"type\":\"uniform\"},", i
            printf "\"status\":\"ok\",\"passes\":1,\"counts\":{"
            for (e = 1; e <= 6; e++) {
                value = size / e / 64 * (1 + rand() / 10)
                printf "%s\"%s\":{\"value\":%.6f,\"min\":%.6f,\"max\":%.6f,\"source\":\"pmu\",\"uncertainty\":%.6f}",
                    (e > 1 ? "," : ""), events[e], value, value * 0.99, value * 1.2, value / 500
            }
            printf "},\"unroll\":240,\"loop\":%d,\"samples\":%d,\"warm_up\":22,\"align\":64,\"align_offset\":0,", i % 90, 30 + i % 50
            printf "\"statistic\":\"median\",\"baseline\":\"copies\",\"cache\":\"warm\",\"ring\":0,"
            printf "\"buffers\":{\"lines\":{\"size\":%d,\"memory\":\"wb\",\"page_size\":4096}},", size
            printf "\"quiet\":{\"dropped\":0,\"smi\":0,\"nmi\":0,\"interrupt\":0,\"throttle\":0,\"clock_ratio\":0},"
            printf "\"code_hash\":\"0x772621b6%08x\"}\n", i
        }
        printf "{\"type\":\"end\",\"results\":%d,\"failed\":0}\n", total
    }' | "${barecount%/*}/seal"
}

bench_report() {
    make -s -C "${barecount%/*}/.." build/seal >/dev/null
    generate_results 100000 >small.json
    generate_results 1000000 >large.json
    echo "report on 100,000 results ($(du -m small.json | cut -f1) MiB), against jq only reading them:"
    compare_times 3 "$barecount report small.json" "jq empty small.json"
    generate_results 30000 >advised.json
    echo "report --advise on 30,000 results, against report:"
    compare_times 5 "$barecount report advised.json --advise" "$barecount report advised.json"
    for format in table csv json html; do
        echo "report --format $format on 1,000,000 results, against 100,000:"
        compare_times 3 "$barecount report large.json --format $format" "$barecount report small.json --format $format"
        echo "  $(measure_peak_memory "$barecount" report large.json --format $format) against" \
            "$(measure_peak_memory "$barecount" report small.json --format $format)"
    done
    rm small.json large.json advised.json
}

# time_page FILE SECTION COLUMN QUERY
time_page() {
    open_page "$1"
    evaluate_script "{
        const opened = performance.now(), section = document.querySelector('$2');
        const time = action => {
            const start = performance.now();
            action();
            section.getBoundingClientRect();
            return Math.round(performance.now() - start);
        };
        const box = Object.assign(section.querySelector('input'), {value: '$4'});
        const sorted = time(() => section.querySelectorAll('th button')[$3].click());
        const searched = time(() => box.dispatchEvent(new Event('input')));
        'opens in ' + Math.round(opened) + ' ms, sorts in ' + sorted + ' and searches in ' + searched;
    }"
    echo "  $1 $VALUE"
}

bench_page() (
    root=${barecount%/*}/..
    # shellcheck source=tests/page/browser.bash
    source "$root/tests/page/browser.bash"
    program=$(find_browser) || { echo "No Chromium is on PATH, so the page is not timed." && exit; }
    make -s -C "$root" build/seal >/dev/null
    generate_results 100000 | "$barecount" report - -o 100000-results.html
    jq -nc -L "$root/tests/page" 'include "sample"; run(machine("x"); forms(15000))' |
        "$root/build/seal" | "$barecount" report - -o 15000-forms.html
    echo "Pages in headless Chromium, each action for the first time:"
    start_browser "$program"
    trap stop_browser EXIT
    time_page 15000-forms.html '#instructions' 2 'op1 avx2'
    time_page 100000-results.html '#results' 2 'kernel-1 16k'
)
