#!/usr/bin/env bats
# Results that earlier versions saved. The fixtures hold each portrait's machine and figure records.
# shellcheck disable=SC2016 # the filters are jq's
load ../support/common

PORTRAITS=("$ROOT"/tests/outputs/{0.2.0,0.3.0-dev}-figures.jsonl)

# print_declared_figures ARCH: prints "NAME|UNIT" for each built-in figure outside the system group.
print_declared_figures() {
    grep -rh --exclude-dir=system '^bc_figure' "$ROOT/bench/builtin/kernels/$1" |
        awk -F'"' '{ print $2 "|" $4 }' | sort
}

@test "an old portrait has the current names and units, and keeps everything else" {
    for portrait in "${PORTRAITS[@]}"; do
        barecount report "$portrait" -o new.json
        diff <(jq -r 'select(.type == "figure" and .group != "system") | "\(.name)|\(.unit)"' new.json | sort) \
            <(print_declared_figures x86_64)
        diff <(jq -c 'del(.name, .unit, .crc)' new.json) <(jq -c 'del(.name, .unit, .crc)' "$portrait")
        barecount report new.json --format json | cmp - new.json
    done
    diff <(print_declared_figures x86_64) <(print_declared_figures aarch64)
}

@test "the table, CSV, page and Python show the current names of an old portrait" {
    for portrait in "${PORTRAITS[@]}"; do
        for format in table csv html; do
            barecount report "$portrait" --format "$format" >"out.$format"
        done
        PYTHONPATH=$ROOT/python python3 -B -c 'import barecount, sys
print(barecount.load(sys.argv[1], record_type="figure"))' "$portrait" >out.python
        for file in out.*; do
            for name in 'L1 BTB entries' 'Load queue' 'Memory-level parallelism'; do
                grep -q "$name" "$file"
            done
            run ! grep -E 'at that speed|(Loads|Misses) in flight|Cold vectors' "$file"
        done
    done
}

@test "compare matches an old figure with a new one" {
    barecount run memory/fence core/rename --samples 5 --quiet-wait 0 -o new.json
    for portrait in "${PORTRAITS[@]}"; do
        barecount compare "$portrait" new.json --all -o changes.json
        assert_records changes.json 'map(select(.what == "figure" and .old and .new).kernel) | sort
            == ["Memory fence", "Rename width"]'
    done
}

@test "a user's figure keeps a name that a built-in figure had" {
    barecount run -a 'bc_figure "History", "a cycle", "1"; nop' -o run.json
    barecount report run.json --format json | cmp - run.json
}

@test "an old overview shows no impossible share, and keeps the value that was computed" {
    barecount report "$ROOT/tests/outputs/0.2.0-overview.jsonl" -o new.json
    assert_records new.json 'results[0].metrics | all(.[] | select(.unit == "%"); .value // 0 | . >= 0 and . <= 100)
        and all(.[] | select(.topdown); .value == null and (.reason | test("inconsistent")))
        and (.backend_bound.computed | floor) == 198196 and .retiring.topdown == 1 and .ipc.value > 0'
    barecount report new.json --format json | cmp - new.json
    for format in table csv; do
        run ! grep 198196 <(barecount report new.json --format "$format")
    done
}
