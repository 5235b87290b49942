# Drives headless Chromium through its debugging pipe: JSON messages that each end with a NUL.
# BROWSER_PROGRAM names a browser that is not on PATH.

find_browser() {
    local name
    for name in ${BROWSER_PROGRAM-} chromium google-chrome chromium-browser; do
        "$name" --version >/dev/null 2>&1 && echo "$name" && return
    done
    return 1
}

# start_browser PROGRAM: starts it in the current directory. Its messages are logged in browser.log.
start_browser() {
    local flags=(--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking
        --disable-component-update --disable-sync '--host-resolver-rules=MAP * ~NOTFOUND')
    ((EUID != 0)) || flags+=(--no-sandbox)
    mkfifo to-browser from-browser
    "$1" "${flags[@]}" --user-data-dir="$PWD/profile" --remote-debugging-pipe about:blank \
        3<to-browser 4>from-browser >browser.err 2>&1 &
    BROWSER_PID=$! CALL_COUNT=0 SESSION=
    exec {TO_BROWSER}>to-browser {FROM_BROWSER}<from-browser
    call_method Target.createTarget '{"url":"about:blank"}'
    call_method Target.attachToTarget "$(jq -c '.result + {flatten: true}' <<<"$REPLY")"
    SESSION=$(jq -r '",\"sessionId\":\"\(.result.sessionId)\""' <<<"$REPLY")
    for domain in Page Runtime Log Network; do call_method $domain.enable '{}'; done
}

stop_browser() {
    [[ -n ${BROWSER_PID-} ]] || return 0
    printf '{"id":0,"method":"Browser.close"}\0' >&"$TO_BROWSER"
    exec {TO_BROWSER}>&- {FROM_BROWSER}<&-
    wait "$BROWSER_PID" || true
    BROWSER_PID=
}

# wait_for_message SUBSTRING: reads messages until one contains SUBSTRING, and leaves it in REPLY.
wait_for_message() {
    while IFS= read -rd '' -t 120 -u "$FROM_BROWSER"; do
        echo "$REPLY" >>browser.log
        [[ $REPLY != *"$1"* ]] || return 0
    done
    echo "The browser never sent $1"
    cat browser.err
    return 1
}

# call_method METHOD PARAMETERS
call_method() {
    printf '{"id":%d,"method":"%s","params":%s%s}\0' $((++CALL_COUNT)) "$1" "$2" "$SESSION" >&"$TO_BROWSER"
    wait_for_message "{\"id\":$CALL_COUNT,"
}

# evaluate_script SCRIPT: leaves its value in VALUE, and fails if it throws.
evaluate_script() {
    call_method Runtime.evaluate "$(jq -Rsc '{expression: ., awaitPromise: true, returnByValue: true}' <<<"$1")"
    VALUE=$(jq -r '.result | .exceptionDetails.exception.description // .result.value' <<<"$REPLY")
    [[ $REPLY == *'"result":{"result"'* && $REPLY != *'"exceptionDetails"'* ]] && return
    echo "$VALUE"
    return 1
}

# open_page FILE: loads the page, and returns once its charts are drawn.
open_page() {
    call_method Page.navigate "{\"url\":\"file://$PWD/$1\"}"
    wait_for_message '"Page.loadEventFired"'
    evaluate_script 'new Promise(done => setTimeout(done))'
}

# press_key KEY [TEXT]: sends the key's down and up events; TEXT is what the key types.
press_key() {
    call_method Input.dispatchKeyEvent "{\"type\":\"keyDown\",\"key\":\"$1\",\"text\":\"${2-}\"}"
    call_method Input.dispatchKeyEvent "{\"type\":\"keyUp\",\"key\":\"$1\"}"
}
