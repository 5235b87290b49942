# The time to build kernels that use libraries, with and without the cache.
# shellcheck disable=SC2154 # tools/bench sets $barecount and $benches

bench_build() {
    local run="$barecount run --samples 3 --placements 1"
    local uncached="env XDG_CACHE_HOME=/dev/null" cached="env XDG_CACHE_HOME=$PWD/cache"
    cp "$benches/../../examples/hash.c" .
    printf '%s\n' '#include <barecount.h>' '#include <string.h>' 'BC_BUFFER(char, text, "4K", "64");' \
        'void bc_body(void) { BC_KEEP(strlen(text)); }' >libc.c
    printf '%s\n' '#include <barecount.h>' '#include <string>' 'BC_PARAM(n, "100");' \
        'void bc_body() { std::string text(n, 0); BC_KEEP(text.data()); }' >string.cpp
    echo "A kernel that uses the C library, against examples/hash.c, both without the cache:"
    compare_times 20 "$uncached $run libc.c" "$uncached $run hash.c"
    echo "A repeated command for a C++ kernel, with the cache against without:"
    compare_times 10 "$cached $run string.cpp" "$uncached $run string.cpp"
}
