#!/usr/bin/env bats
# Co-runners on several CPUs, their throughput, and the pictures of latency and bandwidth.
# shellcheck disable=SC2016 # the $ names are jq's
load ../support/common
load ../support/cpus

# print_run FILTER: prints a run whose results are the objects that the jq FILTER gives.
print_run() {
    jq -nc '{type: "machine", format: 1, cpu: {hypervisor: "none"}},
        ('"$1"' | {type: "result", kernel: "k", params: {}, status: "ok", passes: 1} + .), {type: "end"}' |
        "$ROOT/build/seal"
}

@test "host: a co-runner's own parameters are swept, and its rate counts its work" {
    select_two_cpus
    # An execution lasts at least n ticks, which bounds the rate however busy the machine is.
    printf '%s\n' 'bc_param n, 1' 'bc_work 1000, byte' bc_body 'bc_set rsi, n; rdtsc; mov ebx, eax' \
        '1: rdtsc; sub eax, ebx; cmp eax, esi; jb 1b' >spin.s
    barecount run -a 'bc_repeat n; nop; bc_end' -p n=1 --with spin.s -p with.n=10K,20K,40K \
        --cpus "$CPU_A" --with-cpu "$CPU_A,$CPU_B" --samples 3 --quiet-wait 0 -o out.json
    assert_records out.json 'results | map([.params.n, .with.params.n]) == [[1, 10240], [1, 20480], [1, 40960]]'
    assert_records out.json 'machine.cpu.clock_hz as $hz | results | all((1000 * $hz / .with.params.n / 1e9) as $limit
        | .with_rate | .unit == "GB/s" and .source == "estimate" and .per_cpu == [.value]
        and .value < 1.02 * $limit and (.noisy or .value > 0.6 * $limit))'
    barecount report out.json --verbose | grep -q 'co-runners: ~'
    barecount report out.json --format csv | grep -q 'n=1 with.n=20480,.*,with_rate,.*,GB/s,'
}

@test "four emulated CPUs: one measures, and three are timed co-runners" {
    printf '{"args":[%s]}\n' '"cores/loaded-latency","-p","size=4K","-p","delay=0,64,1K"' \
        '"-a","nop","--cpus","2","--with-asm",".rept n; nop; .endr","--with-cpu","0-3","-p","with.n=1,2"' |
        barecount serve --samples 3 --on qemu:k10,cores=4 >out.json
    assert_records out.json 'results | map([.cpu, .with.cpus, .counts.instructions.value, .with_rate.unit])
        == [range(3) | [0, [1, 2, 3], 4, "GB/s"]] + [range(2) | [2, [0, 1, 3], 1, "execution/s"]]
        and all(.with_rate | .value > 0 and (.per_cpu | length) == 3) and map(.with.params.n)[3:] == [1, 2]'
    run -0 barecount report out.json
    assert_contains "$output" 'cores/loaded-latency size=4K on 0, with 1-3: cycles against'
}

@test "latency is plotted against bandwidth, for each value of the other parameters" {
    print_run '(1, 2) as $size | range(4) as $i | {size: $size, delay: $i, unroll: 8} as $params | {params: $params, cpu: 0,
        with: {kernel: "k", params: $params, cpus: [1, 2], loaded: true}, time: {value: (80 + 10 * $i * $i)},
        with_rate: (if $size == 2 and $i > 1 then {reason: "slow"} else {value: (10 * $i + 1), unit: "GB/s"} end)}' >in.json
    run -0 barecount report in.json
    assert_contains "$output" "k size=1 unroll=8 on 0, with 1-2: ns against the co-runners' MB/s"
    assert_contains "$output" 'with_rate: slow'
    grep -Eq "co-runners' GB/s +\+-$" <<<"$output"
    [[ $output != *'size=2 unroll=8 on 0'* ]]
    grep -Eq '^ +170\.00  \| {63}\*$' <<<"$output"
    grep -Eq '^ +1000 +11000 +21000 +31000$' <<<"$output"
}

@test "CSV marks a noisy rate of co-runners in a result that is ok" {
    print_run '{with_rate: {value: 1, noisy: true}}, {with_rate: {value: 2}}' >in.json
    [[ $(barecount report in.json --format csv | grep -o '[a-z]*,with_rate,.' | xargs) == \
        'noisy,with_rate,1 ok,with_rate,2' ]]
}

@test "bandwidth is drawn against the number of CPUs, in at most 19 rows" {
    print_run '(3, 100) as $count | range($count) as $i | {params: {n: $count}, total: true, cpus: [range($i + 1)]}
        + if $i == 1 then {} else {outputs: {throughput: {value: ([$i + 1, 88 - $i] | min | fabs),
        unit: "byte/ns", noisy: ($i == 2)}}} end' >in.json
    run -0 barecount report in.json
    diff - <(grep -A3 'n=3: GB/s against the number of CPUs' <<<"$output" | tail -n3) <<'END'
     1        1.00  |###############
     2           -  |
     3        3.00? |############################################
END
    [[ $(sed -n '/n=100: GB.s against/,$s/^ *\([0-9]*\) .*|.*/\1/p' <<<"$output" | xargs) == \
        '1 7 14 21 28 35 42 44 49 56 63 70 77 84 91 98 100' ]]
}
