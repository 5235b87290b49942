# Synthetic records for tests/command/page_pictures.bats. No figure here was measured.
include "sample";

# 20 by 20 cells that cost 15 cycles below the diagonal, and otherwise 5. One has no value.
def generate_grid:
    range(20) as $store | range(20) as $load
    | result("forward"; {cycles: (if [$store, $load] == [1, 2] then {reason: "fault"}
                                  else counted(if $load > $store then 15 else 5 end) end)})
      + {params: {$store, $load}};

def generate_word_sweeps:
    ({op: "imul", cycles: 3}, {op: "add", cycles: 1}, {op: "0x400", cycles: 2}) as {$op, $cycles}
    | result("words"; {cycles: counted($cycles)}) + {params: {$op}},
      (range(1; 5) as $n | result("words by n"; {cycles: counted($cycles * $n)}) + {params: {$op, $n}});

# The curve of width 64 was skipped.
def generate_skipped_curve:
    (32, 64) as $width | range(1; 5) as $n
    | if $width == 32 then result("read"; {cycles: estimated($n)})
      else result("read"; {cycles: {reason: "no avx512f"}}) + {status: "skipped", message: "no avx512f", passes: 0} end
      + {params: {$n, $width}};

def generate_variants:
    ({variant: "base", value: 1}, {variant: "slow", value: 1.25}, {variant: "fast", value: 0.8},
     {variant: "alike", value: 1.005}) as {$variant, $value}
    | result("hash.c"; {cycles: counted(1000 * $value)}) + {$variant, first_variant: "base"}
    | if $variant == "base" then . else .ratio = {event: "cycles", $value, uncertainty: 0.01, source: "pmu"} end;

def generate_totals:
    range(1; 5) as $count
    | result("bandwidth"; {cycles: counted(100)})
      + {cpu: null, total: true, cpus: [range($count)],
         outputs: {throughput: {value: [10, 18, 24, 24][$count - 1], unit: "byte/ns"}}};

def generate_loaded_latency:
    (1, 2) as $size | range(4) as $i | {$size, delay: [0, 64, 256, 1024][$i]} as $params
    | result("loaded"; {cycles: counted(400 - 50 * $i)})
      + {$params, with: {kernel: "loaded", $params, cpus: [1, 2, 3]}, time: {value: (160 * $size - 20 * $i), unit: "ns"},
         with_rate: {value: (20 - 5 * $i), unit: "GB/s", source: "estimate"}};

def generate_arrays:
    result("arrays"; {cycles: (estimated(123456789012) + {noisy: true})}) + {arrays: {
        hit: {unit: "ticks", clock_hz: 2e9, source: "kernel", values: [9000, (range(199) | 30 + . % 2 * 2)]},
        miss: {unit: "ticks", source: "kernel", values: [36, 38, 38, "nan"]},
        clock: {unit: "cycles", source: "estimate", cumulative: true, dropped: 3, values: [0, 10, 30, 60]},
        large: {unit: "", source: "kernel", values: ["18446744073709551615"]},
        absent: {unit: "branch-misses", reason: "no PMU"}}};

def generate_cache_records:
    ({experiment: "policy", name: "L1D", verdict: "identified", policy: "PLRU", equivalent: ["PLRUl"], fresh: 1000,
      predicted: 998, candidates: [{policy: "PLRU", agreement: 1}, {policy: "LRU", agreement: 0.5}],
      duel: {tested: 64, followers: 0, leaders: []},
      age_graph: {sequence: "B0 B1", blocks: [{block: "B0", hit_rates: [1, 0.5, 0]}, {block: "B1", hit_rates: [1, 1, 0]}]}},
     {experiment: "policy", name: "L2", verdict: "none", closest: "LRU", fresh: 1000, predicted: 400},
     {experiment: "policy", name: "L3", verdict: "duel", duel: {tested: 64, followers: 60, leaders: [
         {sets: "0,32", verdict: "identified", policy: "MRU"}, {sets: "1,33", verdict: "undecided"}]}},
     {experiment: "seq", name: "L2", sequence: "A B A? B! B?", sets: "0-4", hits: 5, misses: 5, accesses: [
         {position: 3, block: "A", hits: 5, misses: 0}, {position: 5, block: "B", hits: 0, misses: 5, noisy: true}]}
     | {type: "cache", cpu: 0, status: "ok", source: "estimate", ways: 8, set_count: 64, trials: 900} + .),
    {type: "cache", experiment: "seq", name: "L1D", cpu: 0, status: "noisy", message: "undecided", sequence: "X X?", sets: "7"},
    {type: "cache", experiment: "ways", name: "L3", cpu: 0, status: "skipped", message: "no eviction set"};

def generate_figures:
    {name: "L1D policy", kernel: "cache policy", value: 99.8, unit: "%", text: "PLRU"},
    {name: "Forwarding", kernel: "forward", reason: "no clear step"},
    {name: "Array cost", kernel: "arrays", value: 5, unit: "cycles"}
    | {type: "figure", group: "memory", cpu: 0, source: "estimate"} + .;

def generate_precise_profiles:
    def loads($samples; $latency): {$samples, timed: $samples, cycles: ($samples * $latency), tlb_misses: ($samples / 10)};
    {file: "src/find.c", line: 9, text: "if (a[i] < key)"} as $line
    | ($line + {offset: 16, text: "jb 0x20", function: "find"}) as $instruction
    | {kernel: "loads.c", event: "loads", method: "PEBS", period_event: "tagged loads", memory: (loads(1000; 63.5) + {
          latency: "load", sources: [{name: "L1"} + loads(700; 5), {name: "DRAM"} + loads(300; 200)],
          latencies: [{min: 4, max: 7, samples: 700}, {min: 128, max: 255, samples: 300}],
          buffers: [{name: "table", size: 4096, map_step: 1024, map: [600, 0, 300, 0], sources: {L1: 600, DRAM: 300}}
                    + loads(900; 70), {name: "[other]"} + loads(100; 0) + {timed: 0}],
          symbols: [], cache_line_count: 3, cache_lines: [{address: "0x2040", buffer: "table", offset: 64} + loads(500; 5)],
          lines: [$line + loads(1000; 63.5)], instructions: [$instruction + loads(1000; 63.5)]})},
      {kernel: "branches.c", event: "taken-branches", method: "LBR", branches: {
          taken: 30000, mispredicted: 3000, lines: [$line + {samples: 100, taken: 9000, mispredicted: 2700}],
          edges: [$instruction + {samples: 100, taken: 9000, mispredicted: 2700}]}}
    | {type: "profile", params: {}, cpu: 0, period: 211, samples: 1000, source: "pmu"} + .;

def generate_impossible_shares:
    def share($value): {$value, unit: "%", source: "emulated", measurement: "topdown", topdown: 1};
    result("huge"; {cycles: counted(1)})
        + {metrics: {frontend_bound: share(198196.5), retiring: share(33.3)}},
    result("excess"; {cycles: counted(1)})
        + {metrics: {frontend_bound: share(90), retiring: share(90)}},
    result("child"; {cycles: counted(1)}) + {metrics: {backend_bound: share(60),
        core_bound: (share(777) + {topdown: 2, parent: "backend_bound"})}};

def generate_forms:
    ["vpermd ymm, ymm, m256", "AVX2"], ["vpermd ymm{k}, ymm, ymm", "AVX512F"], ["vpermd ymm, ymm, ymm", "AVX2"],
    ["vpaddb xmm, xmm, xmm", "AVX"], ["vpaddd ymm, ymm, ymm", "AVX2"], ["vphaddd xmm, xmm, xmm", "AVX"],
    ["imul r64, r64, imm8", "BASE"], ["imul r64, r64", "BASE"], ["lea r64, [r64+r64*8]", "BASE"],
    ["vpaddq zmm, zmm, zmm", "AVX512F"]
    | {type: "instruction", form: .[0], extension: .[1], cpu: 0}
      + if .[1] == "AVX512F" then {status: "skipped", message: "the CPU lacks AVX512F"}
        else {status: "ok", throughput: {value: 1, source: "pmu"}} end;

# These make the sweeps numerous enough to have a search box.
def generate_small_sweeps:
    range(4) as $kernel | range(1; 5) as $n | result("sweep\($kernel)"; {cycles: counted($n)}) + {params: {$n}};

def generate_pictures:
    generate_arrays, generate_totals, generate_variants, generate_grid, generate_word_sweeps, generate_skipped_curve,
    generate_loaded_latency, generate_cache_records, generate_figures, generate_precise_profiles,
    generate_impossible_shares, generate_forms, generate_small_sweeps;

# One run of a comparison, in which `$factors` scale the old values. "lucky" has one placement.
def generate_compared_run($factors):
    def measure($kernel; $cycles):
        result($kernel; {cycles: counted($cycles * ($factors[$kernel] // 1))})
        | if $kernel == "lucky" then . else .counts.cycles.value as $value
          | .placements = {count: 5, combined: true, values: {cycles: [range(5) | $value]}} end;
    measure("small", "lucky", "large", "steady"; 100),
    {type: "figure", group: "memory", name: "L2 size", kernel: "chase", cpu: 0, unit: "byte", source: "pmu",
     value: (1048576 * ($factors.size // 1))};
