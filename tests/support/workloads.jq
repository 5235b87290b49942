# Workloads, as what happens in a core for each instruction, and the rates of each CPU's events that
# follow. The codes and the formulas are written out here, so that they share nothing with the
# product's event table. $cpu names the CPU.

def defaults: {
    uops: 1, discarded_uops: 0, recovery: 0,  # operations retired and discarded; cycles to recover
    starved: 0, empty_slots: 0,               # cycles with nothing from the front end; other such slots
    stall: 0, on_load: 0, on_l1_miss: 0, on_l2_miss: 0, on_l3_miss: 0, on_store: 0,
    one_port: 0, two_ports: 0,                # cycles in which so many operations execute
    l2: 0, l3: 0, dram: 0,                    # loads served there
    in_flight: 0, saturated: 0,               # misses on average; the share of cycles with many beyond L2
    mispredicts: 0, dividing: 0, divides: 0, port: 0.25, unhalted: 1
};

# Each load waits for the one before. It takes 5 cycles to miss L1, 14 for L2 and 50 for L3.
def chase($cycles): {
    cycles: $cycles, stall: ($cycles - 1), on_load: ($cycles - 1), one_port: 1,
    on_l1_miss: ($cycles - 5), on_l2_miss: ([$cycles - 14, 0] | max),
    on_l3_miss: ([$cycles - 50, 0] | max), in_flight: (1 - 5 / $cycles)
};

def workloads: [
    chase(300) + {dram: 1, verdict: "bound by memory latency: DRAM"},
    chase(50) + {l3: 1, verdict: "bound by memory latency: L3"},
    chase(14) + {l2: 1, verdict: "bound by memory latency: L2"},
    chase(5) + {verdict: "bound by memory latency: L1"},
    # A line in 6 instructions and 24 cycles, most of them prefetched.
    {cycles: 4, uops: 0.75, stall: 3.5, on_load: 3.5, on_l1_miss: 3.375, on_l2_miss: 3, on_l3_miss: 2.75,
     one_port: 0.25, two_ports: 0.25, l2: 0.09375, l3: 0.015625, dram: 0.0625, in_flight: 9,
     saturated: 0.875, verdict: "bound by memory bandwidth"},
    # One branch in 8 instructions, and half of them mispredicted.
    {cycles: 1.5, discarded_uops: 1, recovery: 0.375, starved: 0.3125, empty_slots: 0.125, stall: 0.625,
     one_port: 0.25, two_ports: 0.25, mispredicts: 0.0625, port: 0.5,
     verdict: "bound by speculation: mispredicted branches"},
    {cycles: 14, stall: 13, one_port: 1, dividing: 13, divides: 1, port: 1,
     verdict: "bound by the divider: a dependency chain, or its throughput"},
    {cycles: 3, stall: 2, one_port: 1, port: 1,
     verdict: "\(if $cpu == "zen4" then "probably " else "" end)bound by a dependency chain"},
    # Independent multiplies. Zen 4 has no events for its ports.
    {cycles: 1, one_port: 1, port: 1,
     verdict: (if $cpu == "zen4" then "bound by execution: ports or a dependency chain"
               else "bound by execution ports" end)},
    # Code that misses the instruction cache.
    {cycles: 2, starved: 1.625, empty_slots: 0.25, stall: 1.625, one_port: 0.125,
     verdict: "bound by the front end: fetch latency"},
    {cycles: 3, stall: 2, one_port: 1, unhalted: 0.03125,
     verdict: "idle: the core is halted most of the time"}
] | map(defaults + .);

def width: {haswell: 4, skylake: 4, icelake: 5, sapphirerapids: 6, "alderlake-p": 6, zen4: 6}[$cpu];
def is_golden_cove: $cpu == "sapphirerapids" or $cpu == "alderlake-p";

def slots: .slots = width * .cycles
    | .front = width * .starved + .empty_slots
    | .bad = .discarded_uops + width * .recovery
    | .back = .slots - .front - .bad - .uops;

def intel: {
    r00c5: .mispredicts, r0148: (.in_flight * .cycles), r02d1: .l2, r04d1: .l3, r20d1: .dram,
    r08d1: (.l2 + .l3 + .dram), r10d1: (.l3 + .dram), r02c2: .uops, r040004a3: .stall
};

def before_ice_lake: {
    r019c: .front, r0400019c: .starved, r010e: (.uops + .discarded_uops), r01a1: .port
};

def haswell: {
    r0100030d: .recovery, r060006a3: .on_load, r0c000ca3: .on_l1_miss, r050005a3: .on_l2_miss,
    r08a2: .on_store, r010002b1: (.cycles - .stall), r020002b1: (.cycles - .stall - .one_port),
    r030002b1: (.cycles - .stall - .one_port - .two_ports), r015e: .starved, r0214: .divides,
    r06000860: (.saturated * .cycles)
};

def since_skylake: {r02a6: .one_port, r04a6: .two_ports, r0c000ca3: .on_l1_miss,
    r050005a3: .on_l2_miss, r060006a3: .on_l3_miss};

def shares: {
    "topdown-retiring": (.uops / .slots), "topdown-bad-spec": (.bad / .slots),
    "topdown-fe-bound": (.front / .slots), "topdown-be-bound": (.back / .slots), slots: .slots
};

def golden_cove_rates: {
    "topdown-heavy-ops": 0, "topdown-br-mispredict": (.bad / .slots),
    "topdown-fetch-lat": (6 * .starved / .slots),
    "topdown-mem-bound": (.back / .slots * .on_load / .cycles),
    r050021a6: .on_load, r03000347: .on_l1_miss, r05000547: .on_l2_miss, r09000947: .on_l3_miss,
    r010009b0: .dividing, r01b2: .port, r04000820: (.saturated * .cycles)
};

def zen4: {
    r1000001a0: .front, r1060001a0: .starved, r100001ea0: .back, r07aa: (.uops + .bad), r00c1: .uops,
    r00c3: .mispredicts, r02d6: (.stall - .starved), ra2d6: .on_load, r005f: (.in_flight * .cycles),
    r0143: .l2, r0243: .l3, r0843: .dram, r00d3: .dividing, r100000120: (128 * .unhalted)
};

def rates: slots | {cycles, "ref-cycles": (128 * .unhalted)} + (
    if $cpu == "zen4" then zen4
    elif $cpu == "haswell" then intel + before_ice_lake + haswell
    elif is_golden_cove then intel + since_skylake + shares + golden_cove_rates
    else intel + since_skylake + {r140014a3: .on_load, r04000860: (.saturated * .cycles)} + (
        if $cpu == "skylake" then before_ice_lake + {r010d: .recovery, r01000114: .dividing,
            r04c2: (1 - .uops)}
        else shares + {r0500019c: .starved, r01000914: .dividing, r01a1: .port,
            r0104010d: .mispredicts, r010e: (.uops + .discarded_uops), r0479: .uops} end)
    end);

# The options of sim/ for all workloads, as scenarios numbered from 1.
def options: "others=0", (workloads | to_entries[] | "scenario=\(.key + 1)",
    (.value | rates | to_entries[] | "\(.key)=\(.value * 1e6 | round / 1e6)"));

def ratio($part; $total): if $total == 0 then 0 else $part / $total end;

# The vendors' top-down formulas, over `rates`. Events that no workload has are left out of them.
def intel_topdown: . as $r | (width * .cycles) as $slots | {
    frontend_bound: (.["topdown-fe-bound"] // .r019c / $slots),
    retiring: (.["topdown-retiring"] // .r02c2 / $slots),
    fetch_latency: (.["topdown-fetch-lat"] // width * (.r0500019c // .r0400019c) / $slots),
    heavy_operations: (if $cpu == "skylake" then (.r02c2 + .r04c2 - 1) / $slots else 0 end)
} | .backend_bound = (
    if $cpu == "icelake" then $r["topdown-be-bound"] + 5 * $r.r0104010d / $slots
    else $r["topdown-be-bound"] // 1 - .frontend_bound - ($r.r010e + 4 * ($r.r010d // $r.r0100030d)) / $slots end)
| .bad_speculation = 1 - .frontend_bound - .backend_bound - .retiring
| .branch_mispredicts = ($r["topdown-br-mispredict"] // ratio($r.r00c5; $r.r00c5) * .bad_speculation)
| .memory_bound = (
    if is_golden_cove then $r["topdown-mem-bound"]
    elif $cpu == "haswell" then
        .backend_bound * $r.r060006a3 / ($r.r040004a3 + $r.r010002b1 - $r.r020002b1
            - (if .fetch_latency > 0.1 then $r.r015e else 0 end))
    else .backend_bound * $r.r140014a3 / ($r.r040004a3 + $r.r02a6 + .retiring * $r.r04a6) end);

def amd_topdown: (6 * .cycles) as $slots | {
    frontend_bound: (.r1000001a0 / $slots), fetch_latency: (6 * .r1060001a0 / $slots),
    bad_speculation: ((.r07aa - .r00c1) / $slots),
    branch_mispredicts: ((.r07aa - .r00c1) / $slots * ratio(.r00c3; .r00c3)),
    backend_bound: (.r100001ea0 / $slots), memory_bound: (.r100001ea0 / $slots * ratio(.ra2d6; .r02d6)),
    retiring: (.r00c1 / $slots), heavy_operations: 0
};

def topdown: rates | if $cpu == "zen4" then amd_topdown else intel_topdown end | . + {
    fetch_bandwidth: (.frontend_bound - .fetch_latency),
    machine_clears: (.bad_speculation - .branch_mispredicts),
    core_bound: (.backend_bound - .memory_bound), light_operations: (.retiring - .heavy_operations)
} | map_values(100 * .);
