# sim_rate CONFIG [EXTRA_MSR_VALUE]: what sim.efi counts for each instruction. CONFIG is the select
# register without its enable, ring and interrupt bits. SIM_CPU names the CPU, for the few
# encodings whose meaning depends on it; without it they take their usual meaning.
sim_rate() {
    local config=$(($1)) extra=$((${2:-0})) code

    # The two codes of a pair are one event, whichever MSR holds its value.
    if (($# > 1)); then
        case $((config & 0xffff)) in
        $((0x1bb)) | $((0x2b7))) config=$((config & ~0xffff | 0x1b7)) ;;
        $((0x12b))) config=$((config & ~0xffff | 0x12a)) ;;
        $((0x227))) config=$((config & ~0xffff | 0x127)) ;;
        esac
    fi

    printf -v code '%x' "$config"
    case $code:${SIM_CPU:-} in
    c0:*) echo 1 ;;
    3c:k10 | 3c:zen* | 3c:kvm-amd | 3c:kvm-zen3) compute_default_rate "$config" 0 ;;
    3c:* | 76: | 76:k10 | 76:zen* | 76:kvm-amd | 76:kvm-zen3) echo 3 ;;
    13c:sapphirerapids | 13c:*lake-[pe] | 13c:unknown-intel) echo 128 ;;
    100000120: | 100000120:zen[45] | 100000120:kvm-amd) echo 128 ;;
    1a4: | 1a4:icelake | 1a4:sapphirerapids | 1a4:*lake-p | 1a4:*-intel) echo 15 ;;
    *) compute_default_rate "$config" "$extra" ;;
    esac
}

compute_default_rate() {
    echo $((200 + ($1 + 3 * ($2 & 0xffffffff) + 5 * ($2 >> 32 & 0xffffffff)) % 9973))
}
