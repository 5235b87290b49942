# Assertions on the files that sample_precisely in tests/linux/init leaves. A tolerance is in
# percentage points.

# Model options. At their default rates, taken branches would overflow within each signal handler.
# shellcheck disable=SC2034 # the .bats files use it
BRANCH_RATES='r20c4=1 rc4=1'

# find_symbol NAME: prints the address of a symbol of loads.S as perf does.
find_symbol() {
    nm "$LINUX_BUILD/linux/loads" | sed -n "s/^0*\([0-9a-f]*\) . $1\$/\1/p"
}

# assert_perf_loads TOLERANCE L1_LATENCY: `perf mem` splits the loads of loads.S 70/20/10, and each
# has the instruction, address, source and latency of its buffer.
assert_perf_loads() {
    local name rules=() boundaries=()
    for name in l1_loads l2_loads dram_loads forward_jump; do
        boundaries+=("$(find_symbol $name)")
    done
    rules=("$(find_symbol l1_buffer):L1:$2:70" "$(find_symbol l2_buffer):L2:14:20" "$(find_symbol dram_buffer):RAM:200:10")
    # shellcheck disable=SC2016 # awk's fields
    perf script --force -i perf_mem.data -F ip,addr,weight,data_src | awk -v tolerance="$1" -v rules="${rules[*]}" -v boundaries="${boundaries[*]}" '
        BEGIN { split(rules, rule_list); split(boundaries, boundary) }
        !/OP LOAD/ || length($NF) != length(boundary[1]) { next }
        {
            for (i = 1; i < 3 && $NF "" >= boundary[i + 1] ""; i++) continue
            split(rule_list[i], rule, ":")
            if ($NF "" < boundary[1] "" || $NF "" >= boundary[4] "" || $1 "" != rule[1] || $0 !~ "LVL[^|]* " rule[2] " hit" || $(NF - 1) != rule[3]) {
                print "unexpected sample: " $0
                failed = 1
            }
            counts[i]++
            total++
        }
        END {
            for (i = 1; i <= 3; i++) {
                split(rule_list[i], rule, ":")
                printf "%s: %.1f%% of %d loads\n", rule[2], 100 * counts[i] / total, total
                failed = failed || (100 * counts[i] / total - rule[4]) ^ 2 > tolerance ^ 2
            }
            exit failed || total < 100
        }'
}

# assert_perf_branches: `perf record -b` has both branches of loads.S about equally often, with the
# planted mispredictions, and no other branch within the program.
assert_perf_branches() {
    local back forward
    back=0x$(find_symbol back_edge)/0x$(find_symbol l1_loads)/M
    forward=0x$(find_symbol forward_jump)/0x$(find_symbol loop_end)/P
    perf script --force -i perf_branches.data -F brstack | grep -oE '0x4[0-9a-f]{5}/0x4[0-9a-f]{5}/.' | sort | uniq -c | tee branch_counts
    # shellcheck disable=SC2016 # awk's fields
    awk -v back="$back" -v forward="$forward" '{ counts[$2] = $1 }
        END { exit !(NR == 2 && counts[back] > 100 && (counts[forward] / counts[back] - 1) ^ 2 < 0.01) }' branch_counts
}

# assert_host_loads TOLERANCE METHOD L1_LATENCY: `profile --memory-access` splits the loads of
# split_loads.s 70/20/10, with the planted sources and latencies.
assert_host_loads() {
    # shellcheck disable=SC2016 # jq's variables
    assert_records host_loads 'map(select(.type == "profile")) | length == 1 and (.[0] | .samples as $total | .method == $method and
        (.memory.buffers | map([.name, (.sources | keys[]), .cycles / .samples])
            == [["l1_buffer", "L1", $latency], ["l2_buffer", "L2", 14], ["dram_buffer", "DRAM", 200]]) and
        (.memory.lines | map(.line) == [11, 13, 14]) and
        ([.memory.buffers, [70, 20, 10]] | transpose | all(100 * .[0].samples / $total - .[1] | fabs <= $tolerance)))' \
        --argjson tolerance "$1" --arg method "$2" --argjson latency "$3"
}

# assert_host_branches METHOD: `profile --branches` finds both branches of split_loads.s.
assert_host_branches() {
    # shellcheck disable=SC2016 # jq's variables
    assert_records host_branches 'map(select(.type == "profile")) | length == 1 and (.[0] | .method == $method and
        (.branches | .taken as $taken | .lines | sort_by(.line) | map([.line, .mispredicted / .taken, (10 * .taken / $taken | round)])
            == [[15, 0, 5], [18, 1, 5]]))' --arg method "$1"
}

# assert_host_lines FILE LINES: the profile of split_loads.s has samples on just those lines.
assert_host_lines() {
    # shellcheck disable=SC2016 # jq's variables
    assert_records "$1" 'map(select(.type == "profile")) | length == 1 and (.[0] | .samples as $total
        | .lines | map(select(.samples > $total / 100).line) | sort == $lines)' --argjson lines "$2"
}
