# The expected output arrays of tests/kernels/arrays.c and of the examples. Load it after `common`.
# shellcheck disable=SC2016,SC2034 # the $ names are jq's, and the tests read the paths

ARRAYS_KERNEL=$ROOT/tests/kernels/arrays.c
ARRAY_EXAMPLES=("$ROOT"/examples/{latency_histogram,dram_refresh}.c)

# assert_kernel_arrays FILE INDEX: that result of FILE has the arrays of ARRAYS_KERNEL.
assert_kernel_arrays() {
    assert_records "$1" 'results[$index] | (.emulated // false) as $emulated | .arrays |
        keys_unsorted == ["large", "negative", "stages", "reals", "singles", "stamps", "retired"] and
        .large.values == ["18446744073709551615", "9007199254740993", 9007199254740992] and
        .large.source == (if $emulated then "emulated" else "kernel" end) and
        .negative.values == ["-9223372036854775808", -1] and
        (.stages | .type == "i8" and .unit == "step" and .values == [-128, 1, 127, 0]) and
        .reals.values == ["0.25", "-1.0000000000000001e+300", "inf"] and
        .singles.values == ["0.100000001"] and
        (.stamps | .unit == "ticks" and .cumulative and .dropped == 2 and .clock_hz > 0 and
            (.values | length == 4 and .[0] == 0 and . == sort)) and
        (.retired | (.reason | length > 0) or (.values | length == 3))' --argjson index "$2"
}

# assert_example_arrays FILE INDEX LOADS: the results from INDEX on are those of ARRAY_EXAMPLES.
assert_example_arrays() {
    assert_records "$1" 'results[$index:] | map(.arrays) as [$latencies, $refresh] |
        ([$latencies.hit, $latencies.miss, $refresh.latency] |
            all(.unit == "ticks" and (.values | length) == $loads)) and
        ($refresh.stalls | .cumulative or (.reason | test("no bc_append ran")))' \
        --argjson index "$2" --argjson loads "$3"
}
