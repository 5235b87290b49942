#!/usr/bin/env bats
# Sources for Google Benchmark, and its JSON format.
load ../support/common

SOURCE=$ROOT/tests/kernels/gbench.cpp
NAMES='["range_for", "range_for/iterations:50", "batch", "one_batch", "paused",
    "Sized<int>/manual/n:1/manual_time", "Sized<int>/manual/n:8/manual_time",
    "Sized<int>/manual/n:64/manual_time", "end_early/skip", "end_early/break", "end_early/error",
    "threaded/threads:2"]'

# assert_instances FILE: FILE has a result of the right kind for each instance of SOURCE.
assert_instances() {
    assert_records "$1" "results | map(.kernel) == $NAMES"
    assert_records "$1" 'results[:8] | all(.status | IN("ok", "noisy"))'
    assert_records "$1" 'results[0] | .work == 64 and .work_unit == "byte" and
        .label == "a \"label\"" and .outputs.plain.value == 7 and .outputs.average.value == 3'
    assert_records "$1" 'results[8:] | map(.status) == ["skipped", "error", "error", "error"] and
        .[0].message == "not today" and (.[1].message | contains("before the end of its loop")) and
        .[2].message == "wrong output" and (.[3].message | contains("threads are not supported"))'
}

# A batch of 1,000 iterations has 2,000 NOPs, and a few instructions for the test of the loop.
assert_exact_instructions() {
    run -1 barecount run "$SOURCE" --on qemu --samples 2 -o out.jsl "$@"
    assert_instances out.jsl
    assert_records out.jsl 'results | map(.counts.instructions.value) |
        .[0] == 13 and .[1] == 13 and .[2] > 2 and .[2] < 2.02 and .[3] == 12 and .[4] == 2'
    barecount report out.jsl --format gbench >out.json || (($? == 1))
    assert_records out.json '.[0].benchmarks[0] | .emulated and .instructions == 13 and
        (.label | contains("[emulated]")) and .bytes_per_second == null'
}

@test "each instance of a Google Benchmark file is a kernel, and --format gbench has its counters" {
    barecount run "$SOURCE" -l benchmark --placements 1 --samples 4 --format json >out.jsl || (($? == 1))
    assert_instances out.jsl
    assert_contains "$(barecount report out.jsl)" 'label: a "label"'
    barecount report out.jsl --format gbench >out.json || (($? == 1))
    assert_records out.json '.[0].context | .commit == "abc" and .json_schema_version == 1'
    assert_records out.json '.[0].benchmarks[0] | .time_unit == "us" and .plain == 7 and
        (.bytes_per_second * .cpu_time / 64e6 - 1 | fabs) < 1e-4 and
        (.bytes_per_second / .items_per_second - 8 | fabs) < 1e-3'
    assert_records out.json '.[0].benchmarks | INDEX(.name) |
        (.["Sized<int>/manual/n:8/manual_time"].real_time | round) == 32000 and
        (.["Sized<int>/manual_BigO"] | .big_o == "N" and (.real_coefficient | round) == 4000) and
        .["end_early/skip"].skipped and
        (.["end_early/error"] | .error_message == "wrong output" and .real_time == null)'

    barecount run "$SOURCE" -l benchmark --filter '^(one_)?batch$' --samples 4 --format gbench -o two.json
    barecount run "$SOURCE" -l benchmark '--filter=-[_/]|paused' --samples 4 --format gbench -o two.json
    assert_records two.json '.[0].benchmarks | map(.name) == ["batch"]'
    assert_usage_error 'matches no benchmark' run "$SOURCE" -l benchmark --filter DISABLED
    assert_usage_error 'is not a regular expression' run "$SOURCE" -l benchmark --filter '('
}

@test "a benchmark's instructions are those of one iteration, exactly" {
    assert_exact_instructions -l benchmark
}

@test "a benchmark's instructions are exact on Arm too" {
    require_aarch64
    assert_exact_instructions --arch aarch64
}

@test "--format gbench writes any kernel's results, and is refused where there are no times" {
    barecount run memory/read -p size=4K,8K --samples 4 --format gbench >out.json
    assert_records out.json '.[0].benchmarks | length == 2 and all(.bytes_per_second > 0) and
        (.[1].name | test("^memory/read/.*size:8192"))'
    assert_usage_error 'barecount report' image -a nop --format gbench -o x.efi
    assert_usage_error 'holds times' compare a.jsl b.jsl --format gbench
    assert_usage_error 'Google Benchmark' run -a nop --filter x
}
