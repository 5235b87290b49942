#!/usr/bin/env bats
# PEBS, IBS and branch records at full length, on the model SIM_CPU. `make soak` runs this. Events
# occur only at loads here, and interrupts skid, so that an imprecise sample is a wrong one.
load ../support/common
load linux
load precise

export SIM_CPU=${SIM_CPU:-skylake}
if [[ $SIM_CPU == zen* ]]; then
    METHODS=(IBS LbrExtV2) L1_LATENCY=0 RING_MODIFIER=''
else
    METHODS=(PEBS LBR) L1_LATENCY=5 RING_MODIFIER=u
fi

setup_file() {
    cd "$BATS_FILE_TMPDIR" || return
    boot_linux "$SIM_CPU" 1 "eventing=load skid=3 $BRANCH_RATES" <<END
sample_precisely 10000
record_with_perf perf_precise record -e cycles:pp$RING_MODIFIER -c 200000 loads
record_with_perf perf_imprecise record -e cycles:u -c 200000 loads
capture_output host_imprecise barecount profile /split_loads.s --samples 300 --format json
END
}

# count_other_samples NAME: prints the number of samples of loads.S that are not at a load.
count_other_samples() {
    local loads
    loads=$(objdump -d "$LINUX_BUILD/linux/loads" | grep -v lea | sed -n 's/^ *\([0-9a-f]*\):.*(%r.*/\1/p')
    perf script --force -i "$1.data" -F ip | grep -owE '4[0-9a-f]{5}' | tee "$1.addresses" | grep -cvxF "$loads" || true
}

@test "Linux's drivers accept the model's precise sampling" {
    assert_clean_log
    grep -E 'Performance Events: .*(16|32)-deep LBR' dmesg
    grep -E 'PEBS fmt[34]|AMD IBS detected' dmesg
}

@test "perf record samples the eventing instruction only if it is precise" {
    (($(count_other_samples perf_precise) == 0 && $(wc -l <perf_precise.addresses) > 100))
    (($(count_other_samples perf_imprecise) > 100))
}

@test "perf mem reports the planted loads within 2 points" {
    assert_perf_loads 2 "$L1_LATENCY"
}

@test "perf record -b reports the planted branches" {
    assert_perf_branches
}

@test "profile --precise on host has no skid" {
    assert_host_lines host_precise '[11, 13, 14]'
    assert_host_lines host_imprecise '[11, 12, 15, 17, 18]'
}

@test "profile --memory-access on host reports the planted loads within 2 points" {
    assert_host_loads 2 "${METHODS[0]}" "$L1_LATENCY"
}

@test "profile --branches on host reports the planted branches" {
    assert_host_branches "${METHODS[1]}"
}
