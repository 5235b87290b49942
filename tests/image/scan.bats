# `scan`, through the shipped image.
# shellcheck disable=SC2016 # jq's variables
load ../support/common
load ../support/boot

# Kernels one.s to three.s, each in a scenario of the model.
write_kernels() {
    local number=0 name
    for name in one two three; do
        echo "bc_init; mov eax, 0x4bc00001; mov ecx, $((++number)); cpuid; bc_body; nop" >"$name.s"
    done
}

# assert_scan FILE FILTER: like assert_records, with `responses` keyed by code and `summary` the
# last scan record.
assert_scan() {
    assert_records "$1" 'def responses: map(select(.type == "response") | {(.code): .}) | add;
        def summary: map(select(.type == "scan"))[-1]; '"$2"
}

@test "an undocumented event is found, and identified as twice the branches" {
    write_kernels
    cat >chosen.rates <<'END'
bad-event=0x72 r01b7=9 r03b7=9
scenario=1 r00c4=0.25 r5b71=0.5 b0173=1 b0473=2 b0074=7
scenario=2 r00c4=2    r5b71=4   b0173=4 b0473=1 b0074=2
scenario=3                      b0473=8
END
    run -1 barecount scan one.s two.s three.s -a ud2 -a 'bc_pause; bc_resume' --loop 4 \
        --codes 0x71..0x74,0xb7,0xc4 --on qemu:skylake,@chosen.rates --format json -o out
    [[ $output != *sim:* ]]
    assert_scan out 'responses | keys == ["r0074", "r00c4", "r0173", "r0473", "r5b71"]
        and (.r5b71 | (has("name") | not) and .source == "emulated" and .tracks.event == "branches"
            and (.tracks.ratio - 2 | fabs) < 0.01
            and .counts == {"one.s": 0.5, "two.s": 4, "three.s": 0})
        and (.r00c4.name | test("branches"; "i")) and (.r0173 | has("tracks") | not)'
    assert_scan out 'summary | .done and .refused == 256 and .avoided >= 128 and .listed == 5
        and .folded == 190 + 255 and .tried + .refused + .avoided == 6 * 256
        and (.left_out | length == 2 and (.ud2 | test("invalid opcode")))'
    assert_records out 'results | map(.status) == ["ok", "ok", "ok", "fault", "ok"]'

    run -0 barecount report out
    assert_contains "$output" 'r5b71       UNDOCUMENTED = (2.00) x branches'
    assert_contains "$output" 'one.s (0.50), two.s (4.00)'
    assert_contains "$output" 'Left out ud2: invalid opcode'
    run -0 barecount report out --format csv
    assert_contains "$output" '1,qemu:skylake,0,r5b71,,branches,2.0,two.s,4.0,emulated'
}

@test "an image scans AMD's 12-bit event codes, and continues when firmware reprograms a counter" {
    write_kernels
    barecount image scan one.s two.s --codes 3,0x8c0..0x8df,0xfff --umasks 0,1,2,3 --loop 4 \
        --then shutdown -o disk.img
    attach_usb_drive disk.img
    boot_machine -icount shift=7,sleep=off -kernel "$ROOT/build/sim.efi" "${USB_DRIVE[@]/,bootindex=0/}" -append \
        'cpu=zen4 others=0 steal=2@3000 r0103=5 scenario=1 r8000002d1=3 r00c3=1'
    grep -q 'sim: restored' serial.txt
    assert_contains "$(<serial.txt)" 'r8000002d1  UNDOCUMENTED = (3.00) x branch-misses'
    barecount report disk.img --format json >out
    assert_scan out '(responses | keys == ["r0103", "r8000002d1"] and .r0103.counts["one.s"] == 5)
        and (summary | .tried == 33 * 4 and .avoided == 4 and .left_out == {})'
}

@test "the default kernels run on both architectures, and Arm's numbers are scanned" {
    run -0 barecount scan --codes 0xc0 --umasks 0 -e cycles --on qemu:yonah --format json -o out
    assert_scan out '(responses.r00c0.counts | length == 12 and .["scan/code"] == 600)
        and summary.left_out == {}'
    require_aarch64
    run -0 barecount scan --arch aarch64 --on qemu --format json -o out
    assert_scan out '(responses | keys == ["r0008", "r0011"] and (.r0008.counts | length == 12)
            and (.r0011.tracks | .event == "instructions" and (.ratio - 128 | fabs) < 1))
        and (summary | .tried + .avoided == .numbers and .left_out == {})'
}

@test "an invalid scan is rejected with the cause" {
    assert_rejected() {
        run -2 barecount "${@:2}"
        assert_contains "$output" "$1"
    }
    assert_rejected 'within 0..0xff' scan --umasks 0..256
    assert_rejected 'within 0..0xffff' scan --codes '1..9?1'
    assert_rejected 'an option of `scan`' run -a nop --codes 1
    assert_rejected 'one core at a time' scan --cpus all --together
    assert_rejected 'at most 64 kernels' scan -a 'bc_repeat n; nop; bc_end' -p n=1..65
    assert_rejected 'cannot search' scan -a 'bc_repeat n; nop; bc_end' -p 'n=1..65?1'
    run ! barecount scan --on qemu:kvm-no-pmu
    assert_contains "$output" 'scan needs counters'
}
