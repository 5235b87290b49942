# Synthetic records of every type, for the page's tests. No figure here was measured.

def counted($value): {value: $value, min: ($value * 0.98), max: ($value * 1.1), source: "pmu"};
def estimated($value): counted($value) + {source: "estimate"};

def machine($brand): {
    type: "machine", format: 1, version: "0.1.0", emulated: false, target: "uefi",
    cpu: {arch: "x86_64", vendor: "Example", brand: $brand, family: 6, model: 94, stepping: 3,
          microcode: "0xf0", hypervisor: "none", clock_hz: 3.4e9, features: ["sse2", "avx2"],
          caches: [{level: 1, kind: "data", size: 32768, ways: 8, line: 64}]},
    pmu: {kind: "intel", version: 4, programmable: 8, fixed: 3},
    topology: {sockets: 1, cores: 8, threads: 8},
    board: {vendor: "Example", name: "Board", firmware: "1.0"},
    state: {interrupts: "off", turbo: false}, cpus: [{cpu: 0}]};

def result($kernel; $counts): {
    type: "result", kernel: $kernel, params: {}, cpu: 0, status: "ok", passes: 1, counts: $counts,
    unroll: 100, loop: 10, samples: 31, statistic: "median", quiet: {dropped: 0}};

def run(machine; records):
    machine, ([records] | .[], {type: "end", results: map(select(.status)) | length, failed: 0});

def labels:
    result("plain"; {cycles: (counted(3) + {samples: [2.94, 2.99, 3, 3, 3, 3.01, 3.02, 3.02, 3.05, 3.1, 90]}),
                     instructions: counted(1)}),
    result("estimate"; {cycles: estimated(12), instructions: {reason: "no counter is free"}}),
    result("unsteady"; {cycles: (estimated(100.5) + {noisy: true}), instructions: counted(2)})
        + {status: "noisy", message: "cycles did not settle"},
    result("invented"; {cycles: counted(6), instructions: counted(4)}) + {emulated: true},
    result("broken"; {cycles: {reason: "fault"}, instructions: {reason: "fault"}})
        + {status: "fault", passes: 0, message: "a page fault at offset 3"};

def sweep:
    (range(12; 25) | pow(2; .) as $size
     | result("chase"; {cycles: (if . == 23 then {reason: "no memory"}
                                 else estimated(if . < 16 then 4 elif . < 21 then 14 else 90 end)
                                      + {noisy: (. == 22)} end)}) + {params: {size: $size}}),
    ({name: "L1D size", value: 32768, unit: "byte", param: "size", step: 32768, claim: 32768,
      confirmed: {event: "l1d.replacement", verdict: "yes"}},
     {name: "L1D latency", value: 4.001, unit: "cycles", noisy: true},
     {name: "L4 size", reason: "no clear step", unit: "byte"},
     {name: "Prefetches", value: 1, unit: "yes/no"}
     | {type: "figure", group: "memory", kernel: "chase", cpu: 0, source: "estimate"} + .);

def pairs($cores):
    range($cores) as $a | range($a + 1; $cores) as $b
    | result("ping"; {cycles: counted(100)})
      + {cpu: $a, with: {kernel: "ping", cpus: [$b], pair: true}, work: 2, work_unit: "hop",
         outputs: {time: {value: ((if ($a / 4 | floor) == ($b / 4 | floor) then 20 else 70 end) + $b - $a),
                          unit: "ns", noisy: ($a == 1 and $b == 2)}}};

def topdown:
    def share($value): {value: $value, unit: "%", source: "pmu", measurement: "topdown"};
    def top($value): share($value) + {topdown: 1};
    def under($parent; $value): share($value) + {topdown: 2, parent: $parent};
    result("walk"; {cycles: counted(250)}) + {metrics: {
        frontend_bound: top(10), bad_speculation: (top(-2) + {flag: "outside 0 to 100%"}),
        backend_bound: top(70), retiring: top(20),
        memory_bound: under("backend_bound"; 56), core_bound: under("backend_bound"; 14),
        overhead: (share(150) + {measurement: "mine", flag: "outside 0 to 100%"}),
        ipc: {value: 0.8, source: "pmu", measurement: "overview", about: "instructions a cycle"}}},
    {type: "advice", kernel: "walk", params: {}, cpu: 0, verdict: "bound by memory latency: L3",
     figures: [{name: "memory_bound"} + share(56)], try: ["Prefetch the next node."], run: ["stalls"]};

def profile: {
    type: "profile", kernel: "hash.c", params: {}, cpu: 0, event: "cycles", period: 1009, samples: 1000, broken: 3,
    source: "pmu", note: "Overflow interrupts arrive late.",
    functions: [{name: "mix", samples: 700}, {name: "load", samples: 200}, {name: "body", samples: 100}],
    lines: [{file: "hash.c", line: 7, text: "h = h * 31 + *p++;", samples: 700}],
    instructions: [{offset: 32, text: "imul rax, rcx", function: "mix", samples: 650}],
    stacks: [{frames: ["body"], samples: 100}, {frames: ["body", "mix"], samples: 700},
             {frames: ["body", "mix", "load"], samples: 200}]};

def trace: {
    type: "trace", kernel: "phases", params: {}, cpu: 0, axis: "ns", source: "emulated",
    at: [range(9) * 100], counts: {cycles: [range(9) * 300], branches: [0, 0, 0, 0, 100, 200, 300, 300, 300]}};

def responses:
    {code: "r00c4", name: "br_inst_retired.all_branches", counts: {taken: 1, add: 0}},
    {code: "r01ee", tracks: {event: "branches", ratio: 2}, counts: {taken: 2, add: 0}}
    | {type: "response", source: "pmu", cpu: 0} + .;

def forms($count):
    range($count) | {
        type: "instruction", form: "op\(.) r64, r64", extension: (["BASE", "AVX2"][. % 2]), cpu: 0, status: "ok",
        latency: [{from: "op1", to: "op1", value: (. * 7 % $count + 1), source: "estimate",
                   asm: "add rax, \(.)", init: "mov eax, 1"},
                  (select(. == 0) | {from: "address", to: "op1", value: 7, source: "estimate", bound: "upper", noisy: true})],
        throughput: {value: 0.25, source: "estimate", asm: "add rax, 1; add rbx, 1"}};

def all_records: labels, sweep, pairs(8), topdown, profile, trace, responses, forms(120);

# Sets every string that a user or firmware controls to `$name`.
def inject_name($name):
    ["kernel", "brand", "firmware", "name", "form", "asm", "init", "message", "verdict", "text"] as $fields
    | walk(if type == "object" then with_entries(if .key | IN($fields[]) then .value = $name else . end) else . end)
    | if .counts.cycles then .counts[$name] = .counts.cycles else . end
    | if .stacks then .stacks[].frames[0] = $name else . end;
