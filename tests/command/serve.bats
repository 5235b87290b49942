#!/usr/bin/env bats
# `barecount serve`, and the Python package.
# shellcheck disable=SC2016 # the $ names are jq's
load ../support/common

export PYTHONPATH=$ROOT/python PYTHONDONTWRITEBYTECODE=1

run_python_tests() {
    python3 "$ROOT/tests/python/test_session.py" "$@"
}

@test "each request gets one end record with its id, whatever is wrong with it" {
    {
        printf '\xef\xbb\xbf{"id":1,"args":["-a","nop","--unroll",8]}\r\n\r\n'
        printf '%s\n' 'nonsense' '{"id":"b","argv":[]}' '{"id":3,"args":[null]}' \
            '{"id":4,"args":["--frob"]}' '{"id":5,"args":["-a","frob"]}' \
            '{"id":6,"args":["--on","qemu"]}' '{"id":7,"args":["-o","x.json"]}' \
            '{"id":8,"args":["--buffer","1x=4"]}' '{"id":9,"args":["-a","ud2"]}'
        printf '{"id":10,"args":["--hex","90","--show-code"]}'
    } | barecount serve --quiet-wait 0 >out.json
    assert_records out.json 'map(select(.type == "end")) as $ends |
        ($ends | map(.id)) == [1, null, "b", 3, 4, 5, 6, 7, 8, 9, 10] and
        ($ends | map(.rejected and .error != "" | not)) == [true] + [range(8) | false] + [true, true] and
        $ends[9].failed == 1 and results[0].unroll == 8'
    [[ ! -e x.json ]]
}

@test "report reads the answers, and a kernel cannot write among them" {
    echo '{"args":["--buffer","b=8","-a","nop","--once","mov eax, 1; mov edi, 1; mov rsi, r14; mov edx, 1; syscall"]}' |
        barecount serve --quiet-wait 0 >out.json 2>/dev/null
    assert_records out.json 'map(.type) == ["machine", "buffer", "result", "end"]'
    barecount report out.json | grep -q '^nop '
}

@test "serve rejects a kernel or an unknown target, and run rejects the buffer options" {
    assert_usage_error 'takes no kernel' serve -a nop
    assert_usage_error "'moon' is not host" serve --on moon
    assert_usage_error 'no meaning' run -a nop --buffer b=8
}

@test "the Python package works on the host" {
    run_python_tests TargetTest HostTest NanobenchTest
}

# bats test_tags=both
@test "the Python package works on a guest" {
    SESSION_TARGET=qemu SESSION_ARCH=${BOOT_ARCH-x86_64} run_python_tests TargetTest ResetTest
}

@test "the example's bisection ends" {
    python3 "$ROOT/examples/cache_size.py" host --samples 3 --placements 1 | tail -n1 | grep -q KiB
}

@test "pip installs the package with its type marker" {
    mkdir source
    cp -r "$ROOT"/{pyproject.toml,python,docs} source
    /usr/bin/python3 -m pip install -q --no-index --no-build-isolation --target site ./source
    [[ -e site/barecount/py.typed ]]
    PYTHONPATH=site /usr/bin/python3 -c 'import barecount; barecount.open().close()'
}
