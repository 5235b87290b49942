# A scan under the model, against measuring the same codes with -e.
# shellcheck disable=SC2154 # tools/bench sets $barecount

bench_scan() {
    local codes
    codes=$(printf 'r%02x71,' {0..255})$(printf 'r%02x72,' {0..255})
    echo "512 codes on two kernels under the model, by scan and by -e (median of 3 runs):"
    compare_times 3 "$barecount scan latency/add throughput/load --codes 0x71,0x72 --on qemu:skylake" \
        "$barecount run latency/add throughput/load -e $codes --on qemu:skylake,others=0"
}
