#!/usr/bin/env bats
# The HTML report's pictures, search, comparisons and layout, in headless Chromium.
# shellcheck disable=SC2016 # the quoted texts are jq and JavaScript
load ../support/common
load ../page/browser
load ../page/assertions

teardown() {
    stop_browser
}

assert_instruction_search() {
    assert_script_value 'findRows("#instructions", "avx")' '[vpaddb xmm, xmm, xmm; vphaddd xmm, xmm, xmm]'
    assert_script_value 'findRows("#instructions", "VPERMD ymm,ymm,ymm")' '[vpermd ymm, ymm, ymm; '
    assert_script_value 'findRows("#instructions", "imul r64, r64")' '[imul r64, r64; imul r64, r64, imm8]'
    assert_script_value '["vp?dd*", "*h*dd", "r64*8]", "(*"].map(query => findRows("#instructions", query))' \
        '[vpaddb xmm, xmm, xmm; vpaddd ymm, ymm, ymm; vpaddq zmm, zmm, zmm],[vphaddd xmm, xmm, xmm],[lea r64, [r64+r64*8]],[]'
    assert_script_value 'await selectOption("#instructions", "hide skipped"), findRows("#instructions", "vpadd*")' \
        '[vpaddb xmm, xmm, xmm; vpaddd ymm, ymm, ymm]'
    assert_script_value 'await selectOption("#instructions", "AVX (2)"), findRows("#instructions", "vpadd*")' \
        '[vpaddb xmm, xmm, xmm]'
    assert_script_value 'await selectOption("#results", "skipped (4)"), texts("#results .count")' '4 results found'
}

assert_sweeps() {
    local map='selectCard("#sweeps", "forward")'
    assert_script_value "[getCellColour($map, 20, 19, 0), getCellColour($map, 20, 0, 19), texts($map + ' figcaption')]" \
        '#6a1f52,#fdf3c9,5.0015.00cycles- 1 cell with no value'
    evaluate_script 'document.querySelector(".heat-plot").focus()'
    press_key ArrowDown
    assert_script_value 'texts(".readout")' 'store=0 load=1: 15.00 cycles'
    assert_script_value "await selectOption($map, 'curves 17–20 of 20'), texts($map + ' figcaption')" load=16 load=19
    assert_script_value 'texts("#sweeps .bars") + getSpans("#sweeps .bar")' 'op=imul3.00op=add1.00op=0x4002.00' '0-100,0-33,0-67'
    assert_script_value 'getChartPoints(selectCard("#sweeps", "words by n"))' '[1:3 2:6 3:9 4:12][1:1 2:2 3:3 4:4]'
    assert_script_value 'await selectOption(selectCard("#sweeps", "words by n"), "heat map"), rows("#sweeps")' \
        $'imul|3.00|6.00|9.00|12.00\nadd|1.00|'
    assert_script_value 'texts(selectCard("#sweeps", "read") + " figcaption > *")' \
        'width=32,width=64, not measured,estimated from the clock'
    # A parameter that the co-runner shares does not divide the curve.
    assert_script_value 'Chart.getChart(document.querySelector(selectCard("#sweeps", "loaded") + " canvas")).data.datasets[0].data.length' 4
}

assert_variants_and_cores() {
    assert_script_value 'rows("#variants")' '|base|1000.00cycles||||baseline' '|slow|1250.00cycles|1.250|1.240 to 1.260||slower' \
        '0.790 to 0.810||faster' '0.995 to 1.015||within uncertainty'
    assert_script_value 'getSpans("#variants .interval") + " " + getSpans("#variants :is(.higher, .lower)")' \
        '94-97,2-7,49-53 50-95,5-50'
    assert_script_value 'getChartPoints("#scaling")' '[1:10 2:18 3:24 4:24][1:10 2:20 3:30 4:40]'
    assert_script_value 'await selectOption("#scaling", "per CPU"), getChartPoints("#scaling")' '[1:10 2:9 3:8 4:6]'
    assert_script_value 'rows("#results")' 'bandwidth|total of cpu 0|' 'bandwidth|total of cpus 0-1|'
    assert_script_value 'getChartPoints("#loaded-latency") + drawn("#loaded-latency")' '[5:100 10:120 15:140 20:160][5:260 ' 'x ~0 '
}

assert_arrays_and_memory() {
    assert_script_value '[1, 2].map(index => getChartPoints("#arrays", index))' \
        '[30:100 32:99 34:0 36:0 38:0][30:0 32:0 34:0 36:1 38:2],[0:10 1:20 2:30]'
    assert_script_value 'rows("#arrays") + texts("#arrays :is(.note, figcaption)")' 'hit|200|30|30|32|9,000|' '|1 not finite' \
        'clock|3|~10|~20|~30|~30|' 'large|1|1.844674e19|' '1 larger value not drawn' '3 readings did not fit' '- absent: no PMU'
    assert_script_value 'texts("#cache .verdict")' '~PLRU,none of these policies,set duelling,~5 hits, ~5 misses'
    assert_script_value 'texts("#cache .card") + getChartPoints("#cache")' '~998 of 1,000' 'from PLRUl' 'LRU~50.0%' \
        'closest candidate, LRU,' 'leader sets 0,32~MRU' '5: B?~0? hits' 'undecidedX X? in sets 7' \
        'L3 associativityskippedno eviction set' '[0:1 1:0.5 2:0][0:1 1:1 2:0]'
    assert_script_value 'texts("#profiles :is(.bars, .verdict)") + rows("#profiles")' 'L170.0%DRAM30.0%' '128–255 cycles30.0%' \
        'table|90.0%|2.0%|70.0|10.0%|4 KiB||L1 66.7%, DRAM 33.3%' '[other]|10.0%|2.0%|-|' \
        '10.0% of taken branches' 'find.c:9|30.0%|2.9%|30.0%|9.6%|if (a[i] < key)'
    assert_script_value '["By cache line", "By branch"].map(tab => named(".tabs *", tab).click()), rows("#profiles")' \
        '0x2040|50.0%|3.1%|5.0|10.0%|table+0x40' '|jb 0x20|outside the kernel'
    assert_script_value '[texts("#top-down h3"), texts(".share"), /198196|777\.|\(90\.0|\(33\.3/.test(texts("main"))].join("|")' \
        'child|backend_bound (60.0%)|false'
    assert_script_value 'rows("#metrics")' 'huge|retiring|-|%|topdown|' 'excess|retiring|-|%|topdown|the counts are inconsistent'
}

assert_summary() {
    assert_script_value 'texts(".overview, .figure")' 'hypervisor KVM · SSBD on · ' 'L1D policy~PLRU,'
    evaluate_script 'document.querySelector("#summary a").focus()'
    press_key Enter '\r'
    assert_script_value 'document.activeElement.querySelector("h3").textContent' 'L1D policy'
    # The link also finds a curve that a search has hidden.
    evaluate_script 'search("#sweeps", "words"), named("#summary a", "Array cost").focus()'
    press_key Tab
    press_key Enter '\r'
    assert_script_value '[document.activeElement.querySelector("h3").textContent,
        Math.abs(document.activeElement.getBoundingClientRect().top - 100) < 50]' 'forward,true'
    assert_script_value 'named("#summary a", "Array cost").click(), document.activeElement.id + texts("#results .opener")' \
        'resultsarrays'
}

assert_layout() {
    evaluate_script 'search("#results", "")'
    set_window_width 2000
    assert_script_value 'await getPinnedCells("#results")' 'fits:kernel,forward'
    set_window_width 700
    assert_script_value 'await getPinnedCells("#results")' 'scrolls:kernel,forward'
    assert_script_value 'findClippedText(".ends .value")' 'true[]'
    set_window_width 390
    assert_script_value 'await getPinnedCells("#results")' 'fits:kernel,forward'
    assert_script_value 'document.querySelector("#results .opener").click(),
        findClippedText("table:not(.heat) td, .card .value, .bars > *") + (document.documentElement.scrollWidth <= innerWidth)' 'true[]true'
    assert_script_value 'getComputedStyle(document.querySelector("#variants td.number"), "::before").content' '"count "'
}

@test "the page draws each picture, searches its tables, links figures to curves, and fits every width" {
    generate_records 'run(machine("x") | .cpu.hypervisor = "KVMKVMKVM" | .state.ssbd = "on"; generate_pictures)' >pictures.json
    barecount report pictures.json -o pictures.html
    open_in_browser pictures.html
    assert_sweeps
    assert_variants_and_cores
    assert_arrays_and_memory
    assert_instruction_search
    assert_summary
    assert_layout

    # Names stay text in every picture.
    generate_records 'run(machine("x"); generate_pictures | select(.kernel != "forward")) | inject_name($name)' \
        --arg name $'--><img src=x>\e' | barecount report - -o names.html
    open_page names.html
    assert_script_value '[texts("#arrays h3")[0], document.images.length, /\x1b/.test(texts(".frame") + painted)]' \
        '--><img src=x>\x1b,0,false'
    assert_no_requests_or_errors
}

@test "a comparison's page orders its changes, sets unconfirmed ones apart, and explains its gate" {
    generate_records 'run(machine("x"); generate_compared_run({}))' >old.json
    generate_records 'run(machine("x"); generate_compared_run({small: 1.1, large: 0.5, lucky: 3, size: 2}))' >new.json
    barecount compare old.json new.json -o changes.html
    open_in_browser changes.html
    assert_script_value 'texts(".tally > *")' 'higher: 2,lower: 1,same: 1,unconfirmed: 1'
    assert_script_value 'texts("#changes td:first-child") + rows("#changes")' 'L2 size,large,small,lucky' \
        '|1 MiB|2 MiB|▲ +100.0%|' '|▼ -50.0%|' '|unconfirmed △ +200.0%|'
    assert_script_value '[...document.querySelectorAll(".bar")].map(bar => bar.classList[1])' 'higher,lower,higher,unconfirmed'

    sed '$d' old.json >truncated.json
    run -1 barecount compare old.json truncated.json --fail-above 5 --only cycles -o truncated.html
    open_page truncated.html
    assert_script_value 'texts(".notice")' 'Records of the new run are missing or damaged' 'An incomplete run fails the gate'

    generate_records 'run(machine("x") + {emulated: true}; generate_compared_run({}))' >emulated.json
    barecount compare emulated.json emulated.json -o same.html
    open_page same.html
    assert_script_value 'texts(".notice, #changes .card")' 'EMULATED in both runs' 'No number changed' '5 numbers compared'
    assert_no_requests_or_errors
}
