#!/usr/bin/env bats
# The table and the HTML page each implement the display rules. Both must pass one table of cases.
# shellcheck disable=SC2016 # the quoted texts are jq and JavaScript
load ../support/common
load ../page/browser

CASES=$BATS_TEST_DIRNAME/../page/rules.jsonl

teardown() {
    stop_browser
}

# Converts a case to the smallest record whose table shows its value.
RECORD_FILTER='{type: "result", kernel: "k", status: "ok", passes: 1, emulated} as $result | {
    count: ($result + {counts: {(.event // ""): .quantity}}),
    per_work: ($result + {counts: {cycles: .quantity}, work_unit: "byte"}),
    metric: ($result + {metrics: {m: .quantity}}),
    figure: ({type: "figure", group: "g", name: "f"} + .quantity),
    margin: {type: "profile", samples: .total, lines: [{samples}]}
}[.rule]'

@test "the table formats each case of the display rules" {
    while read -r case; do
        jq -c "$RECORD_FILTER" <<<"$case" | seal >case.json
        table=$(barecount report case.json 2>/dev/null | tr '\n' ' ')
        [[ $table == *" $(jq -r .expected <<<"$case") "* ]] || { echo "$case: $table" && false; }
    done <"$CASES"
}

@test "the page formats each case of the display rules" {
    program=$(find_browser) || skip "no Chromium is on PATH"
    barecount run -a nop -o page.html
    start_browser "$program"
    open_page page.html
    evaluate_script "$(jq -s . "$CASES")"'.map(({rule, event, emulated, quantity, samples, total}) => {
        if (rule === "margin")
            return (100 * samplingError(samples, total)).toFixed(1);
        const marks = marksOf({emulated, run: {machine: {}}}, quantity, event);
        if (rule === "figure") {
            const {format, unit} = figureStyle(quantity, quantity.value);
            return `${marked(format(quantity.value), marks)} ${unit}`.trim();
        }
        const format = {count: fixedText, per_work: fineText, metric: rateText}[rule];
        return marked(format(quantity.per_work ?? quantity.value), marks);
    }).join("\n")'
    diff <(jq -r .expected "$CASES") - <<<"$VALUE"
}
