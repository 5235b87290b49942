# The command line itself.
load ../support/common

@test "help and version go to standard output and fit 80 columns" {
    for command in '' run image report list serve cache profile compare; do
        barecount $command --help >help
        [[ $(wc -L <help) -lt 80 ]]
        grep -q barecount help
    done
    [[ $(barecount --version) =~ ^barecount\ [0-9.]+$ ]]
}

@test "bad usage exits with 2, names the cause and prints no result" {
    while IFS='|' read -r arguments message; do
        # shellcheck disable=SC2086 # several arguments
        run -2 --separate-stderr barecount $arguments
        [[ -z $output ]]
        # shellcheck disable=SC2154 # set by run
        assert_contains "$stderr" "$message"
    done <<'END'
runn|barecount run
run latency/imull|did you mean latency/imul?
run -a nop -e cycels|cycles
run -a nop -p size=4K|no kernel of this job has a parameter 'size'
run -a nop --on mars|not host, kvm, qemu
run -a nop --single --unroll 4|cannot repeat it
run @missing|missing: No such file
list things|'kernels', 'events' or 'measurements'
END
}

@test "an options file can define a job, and its errors name the line" {
    printf '\xef\xbb\xbf# a job\r\n\r\n-a "nop; nop"\r\n--SAMPLES 3 @extra\r\n' >job
    echo '--format json' >extra
    barecount run @job >out
    assert_records out 'results[0].kernel == "nop; nop"'
    printf '\n\nlatency/nope\n' >extra
    run -2 barecount run @job
    assert_contains "$output" 'extra:3: there is no built-in kernel'
    echo @job >extra
    run -2 barecount run @job
    assert_contains "$output" 'more than 8 deep'
}

@test "-o selects the format by extension, and never overwrites an input or loses an old result" {
    barecount run -a nop -o out.json
    barecount report out.json -o out.csv
    [[ $(head -n1 out.csv) == run,target,cpu,kernel,* ]]
    cp out.json copy
    run -2 barecount report out.json -o ./out.json
    run -2 barecount run -a 'bad code' -o out.json
    cmp out.json copy
    run -1 barecount run -a nop -o /dev/full
    assert_contains "$output" 'No space left'
}

@test "an options file that names no kernel causes a warning" {
    echo '# nothing' >empty.job
    run -0 barecount image @empty.job -o x.efi
    assert_contains "$output" '@empty.job names no kernel'
    run -0 barecount image @empty.job -a nop -o x.efi
    [[ $output != *'names no kernel'* ]]
}

@test "the suggested dd command quotes the image's name" {
    run -0 barecount image -a nop -o "my disk; it'disk.img"
    assert_contains "$output" "dd if='my disk; it'\\''disk.img' of="
}

@test "files that were concatenated with their byte-order marks read as one" {
    printf '\xef\xbb\xbfnop\r\n%.0s' 1 2 >joined.s
    iconv -f UTF-8 -t UTF-16LE joined.s >wide.s
    barecount run joined.s wide.s --samples 3 --format json >out.json
    assert_records out.json 'results | map(.counts.cycles.value != null) == [true, true]'
}

@test "the limit on rules counts only the user's" {
    seq -f 'let x%g = 1' 500 >rules.txt
    barecount image -a nop --rules rules.txt -o x.efi
    echo 'let y = 1' >>rules.txt
    run -2 barecount image -a nop --rules rules.txt -o x.efi
    assert_contains "$output" 'rules.txt:501: there may be at most 500'
}
