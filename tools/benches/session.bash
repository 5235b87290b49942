# Kernels from Python, each of which depends on the last result, with the options of scripting.md.
# shellcheck disable=SC2154 # tools/bench sets $barecount and $benches

# time_python_session TARGET KIND COUNT
time_python_session() {
    BARECOUNT=$barecount PYTHONPATH=$benches/../../python python3 -B "$benches/session.py" "$@" \
        --placements 1 --samples 3 --unroll "${UNROLL:-240}" --loop 0 --steady-state --quiet-wait 0
}

bench_session() {
    echo "Dependent kernels from Python, on host:"
    time_python_session host bytes 100000
    time_python_session host assembly 20000
    time_python_session host labels 1000
    echo "On a live QEMU machine:"
    UNROLL=12 time_python_session qemu:plain bytes 3000
    echo "100 snippets in one session, against a command for each:"
    for i in {1..100}; do echo "{\"args\":[\"-a\",\"add rax, $i\"]}"; done >requests
    compare_times 3 "sh -c '$barecount serve --quiet-wait 0 <requests'" \
        "sh -c 'for i in \$(seq 100); do $barecount run --quiet-wait 0 -a \"add rax, \$i\"; done'"
}
