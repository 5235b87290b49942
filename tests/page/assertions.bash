# Opens pages and asserts on their contents.
# shellcheck disable=SC2016 # the filters are jq's

# generate_records FILTER [JQ OPTION...]: prints records from a filter that may use sample.jq and
# pictures.jq.
generate_records() {
    jq -nc -L "$ROOT/tests/page" "${@:2}" "include \"sample\"; include \"pictures\"; $1" | seal
}

open_in_browser() {
    local program
    program=$(find_browser) || skip "no Chromium is on PATH"
    start_browser "$program"
    call_method Page.addScriptToEvaluateOnNewDocument "$(jq -Rsc '{source: .}' "$ROOT"/tests/page/*.js)"
    open_page "$1"
}

# assert_script_value SCRIPT SUBSTRING...: the script's value contains each substring. The script
# may use `await`.
assert_script_value() {
    evaluate_script "(async () => String(($1)))()"
    for substring in "${@:2}"; do assert_contains "$VALUE" "$substring"; done
}

# set_window_width PIXELS
set_window_width() {
    call_method Emulation.setDeviceMetricsOverride "{\"width\":$1,\"height\":700,\"deviceScaleFactor\":1,\"mobile\":false}"
    evaluate_script 'waitForFrame()'
}

# The page requested only itself, and logged no exception, message or policy violation.
assert_no_requests_or_errors() {
    jq -es 'map(select(.method == "Network.requestWillBeSent").params.request.url) |
        length > 0 and all(test("^(file:.*html|data:,)$"))' browser.log
    ! grep -E '"(Log.entryAdded|Runtime.exceptionThrown|Runtime.consoleAPICalled)"' browser.log
}
