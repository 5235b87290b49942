# Many basic blocks in one command. BLOCKS names a .hex or .csv file, such as one of BHive's.
# shellcheck disable=SC2154 # tools/bench sets $barecount

# write_own_blocks COUNT: prints the first COUNT basic blocks of the command's own code.
write_own_blocks() {
    objdump -d -w -j .text "$barecount" | awk -F '\t' -v count="$1" '
        NF < 3 || $3 ~ /nop|int3|ud2/ { next }
        $3 !~ /^(notrack )?(j|call|ret|b |b\.|bl|br|cb|tb)/ { block = block $2; next }
        block != "" && !seen[block]++ && count-- > 0 { print block }
        { block = "" }'
}

bench_blocks() {
    local file=${BLOCKS:-own.hex} start
    [[ -n ${BLOCKS-} ]] || write_own_blocks 5000 >"$file"
    [[ -z ${BLOCKS-} || $file == /* ]] || file=$OLDPWD/$file
    start=${EPOCHREALTIME/[.,]/}
    "$barecount" run --block "$file" -o blocks.json >/dev/null || true
    echo "Basic blocks on host, from ${BLOCKS:-the code of barecount}:"
    jq -rs --argjson microseconds $((${EPOCHREALTIME/[.,]/} - start)) '
        map(select(.type == "result")) |
        "  \($microseconds / length / 10 | round / 100) ms for each of \(length): " +
        (group_by(.status) | map("\(length) \(.[0].status)") | join(", "))' blocks.json
    head -n 500 "$file" >"few.${file##*.}"
    head -n 5000 "$file" >"many.${file##*.}"
    echo "5,000 of them against 500:"
    compare_times 3 "sh -c '$barecount run --block many.${file##*.} || true'" \
        "sh -c '$barecount run --block few.${file##*.} || true'"
}
