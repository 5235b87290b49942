#!/usr/bin/env bats
# The NUMA node of a kernel's memory.
# shellcheck disable=SC2034 # boot.bash reads the settings
load ../support/common
load ../support/boot

USE_FLASH=false

# boot_two_nodes CORE-COUNT IMAGE-OPTION...: node 1 has the last core, and all but the first 128 MiB.
boot_two_nodes() {
    printf '%s\n' 'bc_param size, 4M' 'bc_buffer data, size' 'bc_shared common, 4K' bc_body nop >buffers.s
    barecount image buffers.s --samples 3 --placements 1 --format json --then shutdown -o x.efi "${@:2}" 2>/dev/null
    boot_efi x.efi '' -smp "$1,sockets=$1" \
        -object memory-backend-ram,id=low,size=128M -numa "node,memdev=low,cpus=0-$(($1 - 2))" \
        -object memory-backend-ram,id=high,size=384M -numa "node,memdev=high,cpus=$(($1 - 1))"
}

# On Arm, core 123 is the first whose redistributor is in QEMU's second range, which AAVMF does not map.
# bats test_tags=both
@test "buffers are on the measuring core's node, and one that does not fit there makes its result noisy" {
    local last_cpu
    last_cpu=$(select_by_arch 1 123)
    boot_two_nodes $((last_cpu + 1)) --cpus "0,$last_cpu" -p size=4M,130M
    assert_records serial.jsl 'machine | .topology.nodes == 2 and (.cpus | map(.node)) == [0, 1]'
    assert_records serial.jsl 'results | map([.site.node, .buffers.data.node, .buffers.common.node])
        == [[0, 0, 0], [1, 1, 1], [0, 1, 0], [1, 1, 1]]'
    assert_records serial.jsl 'results | map(.message // "" | test("NUMA node 0 does not have [0-9]+ KiB free")) == [false, false, true, false]'
    assert_records serial.jsl 'results[2] | .status == "noisy" and .counts.cycles.noisy'
    (($(jq -r 'select(.index == 0).buffers.data.physical' serial.jsl) < $(select_by_arch 0x08000000 0x48000000)))
    run -0 barecount report serial.jsl
    assert_contains "$output" 'remote: buffer data is on node 1, and the core on node 0'
}

# On Arm, the nodes come from a device tree.
# bats test_tags=both
@test "--node chooses the node, and a buffer that does not fit there is an error" {
    MACHINE=$(select_by_arch "$MACHINE" "$MACHINE,acpi=off")
    boot_two_nodes 2 --cpus 1 --node 0 -p size=4M,130M
    assert_records serial.jsl 'machine.memory_node == 0'
    assert_records serial.jsl 'results[0] | [.site.node, .buffers.data.node, .buffers.common.node] == [1, 0, 0]
        and (.message // "" | test("NUMA") | not)'
    assert_records serial.jsl 'results[1] | .status == "error" and (.message | test("--node 0: .* does not fit"))'
    run -0 barecount report serial.jsl
    assert_contains "$(xargs <<<"${output//\'/}")" 'memory on node 0'
}

@test "--node is rejected where the firmware describes no nodes" {
    run -1 barecount run -a nop --node 0 --on qemu
    assert_contains "$output" '--node: the firmware describes no NUMA nodes'
    [[ $output != *starting:* ]]
}

@test "on the host, --node takes a node that has memory and no other" {
    local node
    node=$(grep -o '^[0-9]*' /sys/devices/system/node/has_memory) || skip 'this Linux has no NUMA support'
    barecount run memory/latency -p size=4K --samples 3 --node "$node" --format json >out.jsl
    assert_records out.jsl "machine.memory_node == $node and (results[0] | (.site | has(\"node\")) and [.buffers[].node] == [$node])"
    run -2 barecount run -a nop --node 5000
    assert_contains "$output" '--node: node 5000 has no memory'
}
