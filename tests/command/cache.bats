#!/usr/bin/env bats
# `cache` through the command and the images. tests/unit/bench/test_cache_*.c check its inference.
# shellcheck disable=SC2016 # the filters are jq's
load ../support/common

# assert_cache FILE FILTER: FILTER is true of the array of FILE's cache records.
assert_cache() {
    assert_records "$1" 'map(select(.type == "cache")) | '"$2"
}

@test "invalid experiments are rejected with their cause" {
    assert_usage_error 'needs an experiment' cache
    assert_usage_error "no cache experiment 'sequence'" cache sequence 'A A?'
    assert_usage_error 'needs an access sequence' cache seq
    assert_usage_error "access 2, 'B??'" cache seq 'A B??'
    assert_usage_error 'sequence 1: the sequence measures nothing' cache seq A B 'A?'
    assert_usage_error 'takes no sequence' cache policy 'A B'
    assert_usage_error 'does not support NAME_SET' cache age 'A_1'
    assert_usage_error '--sets: the range 9-3 is descending' cache policy --sets 9-3
    assert_usage_error 'from 1 to 3' cache policy --level 4
    assert_usage_error '-e does not apply' cache policy -e cycles
    assert_usage_error 'runs no kernel' cache policy -a nop
    assert_usage_error 'an option of `cache`' run -a nop --level 1
}

@test "on the host, a reloaded block hits and a flushed one misses, or the result is undecided" {
    barecount cache SEQ 'a b A? B! b?' 'X? X?' --sets 3,40-41 --timeout 2 -o out.json
    assert_cache out.json 'map(.index) == [0, 1] and all(.status == "ok" or (.message | length > 0))'
    assert_cache out.json '.[0] | .status != "ok" or (.accesses | map([.position, .hits, .misses])) == [[3, 3, 0], [5, 0, 3]]'
    assert_cache out.json '.[1] | .status != "ok" or (.accesses | map(.hits)) == [0, 3]'
    assert_records out.json '.[-1].results == 2'
}

@test "a session runs experiments between kernels" {
    printf '%s\n' '{"id":1,"args":["cache","ways","--timeout","0.5"]}' '{"id":2,"args":["-a","nop","--samples","3","--quiet-wait","0"]}' |
        barecount serve >out.json
    assert_records out.json 'map(select(.index).type) == ["cache", "result"] and map(select(.type == "end").id) == [1, 2]'
}

# The interpreter runs each of its operations first, on the model with a counter.
@test "an emulator gives a reason and no policy" {
    barecount cache policy --level 2 --on qemu:skylake -o out.json
    assert_cache out.json 'map([.status, .message, .policy]) == [["skipped", "an emulator has no cache to measure", null]]'
}

@test "an emulated Arm machine gives a reason and no counts" {
    require_aarch64
    barecount cache seq 'A B A?' --sets 1-2 --arch aarch64 --on qemu -o out.json
    assert_cache out.json 'map([.status, .message, .hits]) == [["skipped", "an emulator has no cache to measure", null]]'
}

@test "the table and the CSV show every part of a saved record, and its text stays text" {
    seal >saved.json <<'END'
{"type":"machine","format":1,"target":"host","planned":2}
{"type":"cache","experiment":"policy","level":3,"name":"L3","index":0,"cpu":0,"status":"ok","source":"pmu","ways":2,"sets":"0-63","set_count":64,"eviction_sets":"search","verdict":"duel","duel":{"tested":64,"followers":60,"leaders":[{"sets":"1,33","verdict":"identified","policy":"NRU","equivalent":["MRU"],"fresh":1000,"predicted":990},{"sets":"6,38","verdict":"none","closest":"LRU","fresh":50,"predicted":2}]}}
{"type":"cache","experiment":"age","level":1,"name":"L1D","index":1,"cpu":0,"status":"ok","source":"estimate","ways":2,"age_graph":{"sequence":"=A\u001b","blocks":[{"block":"A","hit_rates":[1,0.5,0]}]}}
{"type":"figure","name":"L2 policy","group":"memory","kernel":"cache policy","cpu":0,"value":99,"source":"estimate","unit":"%","text":"PLRU"}
{"type":"end","results":2,"failed":0}
END
    run -0 barecount report saved.json
    for text in '60 of 64 tested sets follow' 'sets 1,33' ' NRU, which predicts 990 of 1000' \
        'none of these. The closest, LRU' '~2 ways' '#5.' '=A\x1b' '~PLRU'; do
        assert_contains "$output" "$text"
    done
    barecount report saved.json -o out.csv
    barecount report saved.json -o out.csv
    for text in ',policy,3,ok,,"1,33",policy,NRU,,,pmu,' ',"6,38",predicted,,,2' ',hit_rate,A,1.0,0.5,estimate,' ',PLRU'; do
        assert_contains "$(<out.csv)" "$text"
    done
    [[ $(<out.csv) != *,=A* ]]
}
