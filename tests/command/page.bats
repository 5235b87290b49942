#!/usr/bin/env bats
# The HTML report, in headless Chromium.
# shellcheck disable=SC2016 # the filters are jq's
# shellcheck disable=SC2034 # boot.bash reads USE_FLASH
load ../support/common
load ../support/boot
load ../page/browser
load ../page/assertions

USE_FLASH=false

teardown() {
    stop_browser
    stop_machine
}

@test "a page embeds its records, and report reads them back" {
    barecount run -a 'mov eax, 1 << 4' -o run.HTML
    barecount run -a nop --format html >piped.html
    [[ $(tail -n1 piped.html) == '</html>' ]]
    grep -q 'Permission is hereby granted' piped.html
    barecount report run.HTML piped.html -o both.json 2>messages
    [[ ! -s messages ]]
    assert_records both.json 'results | map(.kernel) == ["mov eax, 1 << 4", "nop"]'
    cp run.HTML before
    run -2 barecount run -a 'no such instruction' -o run.HTML
    cmp before run.HTML
}

@test "HTML output is rejected for an image and a terminal, and works with --on qemu" {
    run -2 barecount image --format html -o disk.img
    assert_contains "$output" 'an image cannot write HTML'
    [[ ! -e disk.img ]]
    run -2 script -qec 'barecount run -a nop --format html' /dev/null
    assert_contains "$output" '-o X.html'
    barecount run -a nop --on qemu --format html | barecount report - -o run.json
    assert_records run.json 'machine.emulated and results[0].kernel == "nop"'
}

@test "a booted image plots a sweep on its serial port, and rejects --format html" {
    printf '%s\n' 'bc_param n, 1..6+1' bc_body nop >sweep.s
    barecount image sweep.s --samples 1 --then shutdown -o sweep.efi
    boot_efi sweep.efi ''
    assert_contains "$(<serial.txt)" 'sweep.s: cycles against n'
    grep -E '^ +1 +2 +3 +4 +5 +6$' serial.txt
    start_machine -kernel sweep.efi -append '--format html'
    wait_for_text 'an image cannot write HTML'
}

@test "every record type is rendered with its labels, and the keyboard controls work" {
    generate_records 'run(machine("Example CPU"); all_records)' | barecount report - -o all.html
    open_in_browser all.html
    assert_script_value 'texts("nav a")' 'Summary,Advice,Top-down,Metrics,Sweeps,Core to core,Profiles,Traces,Scan,Instructions,Results,Distributions,Machine'
    assert_script_value 'rows("#results")' 'plain|0|ok|3.00||1.00' 'estimate|0|ok|~12.00||-' 'unsteady|0|noisy|~100.50?||2.00' \
        'invented|0|ok|(6.00)||4.00' 'broken|0|fault|-||-'
    assert_script_value 'texts("#results .note")' '- instructions: no counter is free'
    assert_script_value 'texts("#summary :is(.figure, .note)")' 'L1D size~32KiBthe CPU claims 32 KiB, confirmed by l1d.replacement' \
        'latency~4.00?cycles' 'Prefetches~yes' '- no clear step: L4 size'
    assert_script_value 'drawn("#sweeps")' 'x 4K 8K 16K' '~10 ~20' '4 4 4 4 14 14 14 14 14 90 90 NaN 90' 'circle,crossRot,circle'
    assert_script_value 'painted' 'L1D size ~32 KiB'
    assert_script_value 'drawn("#traces")' '(100)' '; 3 3 3 3 3 3 3 3 3; 0 0 0 0 1 1 1 0 0;'
    assert_script_value 'drawn("#distributions") + texts("#distributions .card")' '; 1 0 4 3 1 0 1;' '1 too far out' \
        'min~98.49?median~100.50?max~110.55?'
    assert_script_value '[...document.querySelectorAll(".shares > div")].map(bar => bar.style.width)' '10%,70%,80%,20%,20%'
    assert_script_value 'rows("#metrics")' 'bad_speculation|0.00|%|topdown|' 'overhead|150.00|%|mine|outside 0 to 100%'
    assert_script_value 'texts("#advice .card")' 'bound by memory latency: L3 memory_bound56.00%TryPrefetch' '-m stalls'
    assert_script_value 'rows("#cores") + texts(".heat-6")' '1||21.00?|22.00|73.00' '77.00'
    assert_script_value 'rows("#instructions")' 'op0 r64, r64|BASE|~1.00 to ≤ ~7.00?|~0.25|ok'
    assert_script_value 'rows("#scan")' 'r01ee|undocumented|2.00 × branches|taken 2.00'
    assert_script_value 'rows("#profiles") + texts(".flame *")' '70.0%|2.9%|mix' 'all 100.0%,body 100.0%,mix 90.0%,load 20.0%'
    assert_script_value 'named(".flame *", "mix").click(), named(".flame *", "load").style.width' '22.2'
    assert_script_value 'texts("#profiles .note")' 'lower bounds: in 3 samples'
    assert_script_value 'named(".tabs *", "By line").click(), rows("#profiles")' 'hash.c:7|h = h * 31 + *p++;'
    assert_script_value 'texts("#machine")' 'family0x6' '32 KiB, 8 ways' 'turbono'

    evaluate_script 'document.querySelector("#instructions").scrollIntoView()'
    press_key / /
    call_method Input.insertText '{"text":"AVX2 op7"}'
    assert_script_value 'texts("#instructions .count")' '6 forms found'
    for _ in extension-filter form extension latency; do press_key Tab; done
    press_key Enter '\r'
    press_key Enter '\r'
    assert_script_value 'rows("#instructions").split("\n")[0]' 'op79 r64, r64|AVX2|~74.00|~0.25'
    for _ in throughput status row; do press_key Tab; done
    press_key Enter '\r'
    assert_script_value 'texts(".command code")' "barecount run -a 'add rax, 79' --init 'mov eax, 1'"

    assert_script_value '[0, 1].map(() => (named(".top button", "").click(), document.documentElement.dataset.theme))' dark,light
    set_window_width 360
    assert_script_value 'document.documentElement.scrollWidth <= innerWidth' true
    assert_no_requests_or_errors

    # The content security policy also blocks requests from the page's own code.
    evaluate_script 'fetch("data:,x").catch(() => "refused")'
    [[ $VALUE == refused ]]
}

@test "markup and control characters in names are escaped in every format, and commands are quoted" {
    local name=$'</script><script>alert(1)</script><!--<img src=x>"-->--!>\'\\$(touch pwned)`touch pwned`\e[31m\n\xe2\x80\xae\xc2\x9b!'
    generate_records 'run(machine("x"); all_records) | inject_name($name + "@@")' --arg name "$name" |
        LC_ALL=C sed 's/@@/\xff/g; s/,"crc":".*/}/' | seal >names.json
    for format in table csv json html; do
        barecount report names.json --format $format >out.$format
        iconv -f UTF-8 -t UTF-8 out.$format >/dev/null
        run -1 env LC_ALL=C grep -aPc '\e|\xe2\x80\xae|\xc2\x9b' out.$format
    done
    assert_records out.json 'results[0].kernel == $name + "\ufffd"' --arg name "$name"
    barecount report out.html --format csv | cmp - out.csv

    open_in_browser out.html
    assert_script_value 'texts("h1")' '</script><script>alert(1)</script><!--<img src=x>"' '\x1b[31m \x202e\x9b!'
    assert_script_value 'named("#instructions .opener", "").click(), texts("nav a").length + " " + document.images.length' '13 0'
    assert_script_value '/[\0-\x1f\x7f-\x9f\u202e]/.test(texts(".frame, title") + painted)' false
    evaluate_script 'texts(".command code")[0]'
    bash -c "barecount() { printf '%s\\0' \"\$@\"; }; $VALUE" >arguments
    printf '%s\0' run -a "$name"$'\xef\xbf\xbd' --init "$name"$'\xef\xbf\xbd' | cmp - arguments
    [[ ! -e pwned ]]
    assert_no_requests_or_errors
}

@test "a comparison shows an undecided gate and its reason" {
    barecount run latency/imul --samples 2 --placements 1 -o one.json
    run -3 barecount compare one.json one.json --fail-above 2 -o gate.html
    open_in_browser gate.html
    assert_script_value 'texts(".tally")' 'undecided: 1' 'the gate of 2% is undecided'
    assert_script_value 'rows("#changes")' '|undecided|' '%: a result '
    assert_no_requests_or_errors
}

@test "a page shows several runs, a comparison, a large table and a truncated run" {
    barecount run memory/latency -p size=4K,8K,16K,32K --raw -o real.json
    # A busy SMT sibling makes results noisy, and their verdict then has a question mark.
    same=$(jq -r 'select(.params.size == 8192) | if .counts.cycles.noisy then "same?" else "same" end' real.json)
    generate_records 'run(machine("Other") + {emulated: true}; pairs(20), forms(15000))' >other.json
    barecount compare real.json real.json --all -o changes.json
    barecount report real.json other.json real.json changes.json -o runs.html
    open_in_browser runs.html
    assert_script_value 'texts(".run")' 'EMULATED, so no timing is real' 'A comparison'
    assert_script_value 'texts("#sweeps figcaption") + drawn("#sweeps")' 'run 1' 'run 3' 'x 4K'
    assert_script_value 'rows("#changes")' 'memory/latency size=8K|cycles|' "|$same|"
    assert_script_value 'texts("#cores .ramp")' '(21.00)(89.00)'
    assert_script_value 'search("#instructions", "op1499"), texts("#instructions .count") + rows("#instructions")' \
        '11 forms foundop1499 r64, r64|2|AVX2|(~10494.00)'
    evaluate_script 'const runs = document.querySelector(".top select"); runs.selectedIndex = 1'
    assert_script_value 'runs.dispatchEvent(new Event("change")), texts("nav a")' 'Sweeps,Results,Distributions,Machine'

    barecount report real.json --format html | sed '/"size":16384/,$d' >short.html
    open_page short.html
    assert_script_value 'texts(".notice") + texts("#results .opener")' 'cut short' 'size=4K,memory/latency size=8K'
    assert_no_requests_or_errors
}
