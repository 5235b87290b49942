# Bandwidth beside likwid-bench, in GB/s. Both count a copy's bytes as those read plus those written.
# shellcheck disable=SC2154 # tools/bench sets barecount

# measure_bandwidth BYTES KERNEL OPTION...: lines of "GB/s KERNEL OPTION...".
measure_bandwidth() {
    "$barecount" run "$2" -e ticks -p size="$1" "${@:3}" --format json | jq -rs '
        .[0].cpu.clock_hz as $hz | .[] | select(.type == "result" and .passes > 0) |
        "\(.work / .counts.ticks.value * $hz / 1e9) \(.kernel)" +
        (.params | del(.size) | to_entries | map(" -p \(.key)=\(.value)") | add)'
}

# measure_likwid_bandwidth BYTES KERNEL [OPTION...]: "GB/s KERNEL", or nothing if the CPU cannot run it.
measure_likwid_bandwidth() {
    { likwid-bench -t "$2" -W "N:$1B:1" "${@:3}" || true; } 2>/dev/null |
        awk -v kernel="$2" '/^MByte\/s:/ { print $2 / 1000, kernel }'
}

# Each side tries all its kernels, likwid-bench briefly. The best then runs again as a user would
# run it, which is timed, and the better of its two figures counts.
compare_bandwidth() {
    local bytes=$1 kernel_prefix=$2 likwid_prefix=$3
    local iteration_count=$(((bytes < 1 << 20 ? 20 : 5) * 10 ** 9 / bytes + 1))
    local kernel best start middle end
    for kernel in $(likwid-bench -a | grep -oE "^$likwid_prefix(_[a-z0-9_]+)?"); do
        measure_likwid_bandwidth "$bytes" "$kernel" -i "$iteration_count"
    done | sort -gr >likwid.txt
    measure_bandwidth "$bytes" "memory/$kernel_prefix*" -p width=16,32,64 -p prefetch=0,1 | sort -gr >barecount.txt
    read -ra best <barecount.txt
    start=$EPOCHREALTIME
    measure_bandwidth "$bytes" "${best[@]:1}" >rerun.txt
    middle=$EPOCHREALTIME
    read -r _ kernel <likwid.txt
    measure_likwid_bandwidth "$bytes" "$kernel" >>rerun.txt
    end=$EPOCHREALTIME
    { head -qn1 barecount.txt likwid.txt && cat rerun.txt; } |
        awk -v point="$kernel_prefix $(numfmt --to=iec "$bytes")" -v a="$start" -v b="$middle" -v c="$end" '
            { side = $2 ~ /^memory/; name[side] = $2 (side ? " " $4 ($6 ? " " $6 : "") : "") }
            $1 > best[side] { best[side] = $1 }
            END { printf "  %-10s %6.1f (%s) against %6.1f (%s): %.2f times, in 1/%d of %.1f s\n",
                point, best[1], name[1], best[0], name[0], best[1] / best[0], (c - b) / (b - a), c - b }'
}

# It takes a few minutes. BANDWIDTH_SIZES chooses other sizes.
bench_bandwidth() (
    export LC_ALL=C
    # likwid-bench takes the first core that it may use, so give both only that one.
    taskset -pc "$(taskset -pc $BASHPID | grep -oE '[0-9]+$')" $BASHPID >/dev/null
    echo "Bandwidth in GB/s, against likwid-bench's best kernel:"
    for size in ${BANDWIDTH_SIZES:-16K 128K 4M 256M}; do
        for pair in read:load write:store copy:copy; do
            bytes=$(numfmt --from=iec "$size")
            compare_bandwidth "$bytes" "${pair%:*}" "${pair#*:}"
        done
    done
)
