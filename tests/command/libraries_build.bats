#!/usr/bin/env bats
# Building C and C++ kernels with libraries: linking, its errors, the cache and the build record.
# shellcheck disable=SC2016 # $ is for jq
load ../support/common

# assert_rejected MESSAGE ARGUMENT...: running the job is a usage error.
assert_rejected() {
    assert_usage_error "$1" run "${@:2}"
}

# assert_output VALUE ARGUMENT...: the kernel's output `seen` is VALUE. The records are in out.json.
assert_output() {
    barecount run --samples 3 --warm-up 1 --placements 1 --unroll 1 --loop 0 --format json "${@:2}" >out.json
    assert_records out.json "results[0].outputs.seen.value == $1"
}

# write_kernel FILE BODY [DEFINITIONS]
write_kernel() {
    printf '%s\n' '#include <barecount.h>' 'BC_PARAM(n, "5");' 'BC_OUTPUT(seen, "");' "${3-}" \
        "void bc_body(void) { $2 }" >"$1"
}

# write_library ARCHIVE SOURCE [FLAG...]
write_library() {
    echo "$2" | gcc -O2 "${@:3}" -x c -c - -o "$1.o"
    rm -f "$1"
    ar rcs "$1" "$1.o"
}

# Writes ./logging-gcc, which appends a line to the file `steps` when it compiles or links.
write_logging_compiler() {
    printf '%s\n' '#!/bin/sh' 'case "$*" in *-MF*) echo compile ;; *-static*) echo link ;; esac >>steps' \
        'exec gcc "$@"' >logging-gcc
    chmod +x logging-gcc
}

@test "libraries link in any order, from thin archives, LTO objects and --cflags" {
    write_library libfirst.a 'long second(long); long first(long x) { return second(x) + 1; }'
    write_library libsecond.a '#include <math.h>
        long second(long x) { return lround(pow(x, 3)); }' -flto
    ar rcsT thin.a libfirst.a.o
    write_library libplugin.a 'extern int base; __attribute__((constructor)) static void set(void) { base = 1000; }'
    echo 'int base;' >base.c
    echo 'extern "C" int twice(int x) { return 2 * x; }' >twice.cpp
    write_kernel k.c 'seen = first(n) + twice(base);' 'long first(long); int twice(int); extern int base;'
    assert_output 2126 k.c --link thin.a --link base.c --link twice.cpp \
        --cflags '-std=c++17 -L . -lsecond -lm -Wl,--whole-archive -lplugin -Wl,--no-whole-archive'
    assert_records out.json 'results[0].build | (.compiler | test("gcc")) and (.flags | test("-O2"))
        and ([.libraries[].path | sub(".*/"; "")] | contains(["thin.a", "libsecond.a", "libc.a"]))'
}

@test "a hosted kernel has an ordinary program's errno" {
    write_kernel k.c 'errno = 0; BC_KEEP(sqrt(-1.0 * n)); seen = errno == EDOM;' \
        "$(printf '#include <%s.h>\n' errno math)"
    assert_output 1 k.c
}

@test "every undefined symbol is listed, demangled, under the object that needs it" {
    write_library libneedy.a 'void absent(void); void needy(void) { absent(); }'
    write_kernel k.cpp 'needy(); space::missing(1);' \
        'extern "C" void needy(); namespace space { void missing(int); }'
    run -2 barecount run k.cpp -L . -l needy
    assert_contains "$output" $'k.cpp needs:\n    space::missing(int)'
    assert_contains "$output" $'libneedy.a(libneedy.a.o) needs:\n    absent'
    assert_contains "$output" '2 symbols are not defined; add a library with -l'
}

@test "an unusable library or compiler is rejected with the cause" {
    write_kernel k.c 'seen = n;'
    echo 'int value;' | gcc -shared -x c - -o libm.so
    assert_rejected 'libm.so is a shared library' k.c -L . -l m
    assert_rejected 'libm.so is a shared library' k.c --link libm.so
    assert_rejected 'there is no libabsent.a' k.c -l absent
    assert_rejected 'absent-gcc is not installed' k.c --cc absent-gcc
    assert_rejected 'neither gcc nor clang' k.c --cc true
    write_library libforeign.a 'int value;'
    # This sets e_machine to EM_RISCV.
    printf '\xf3' | dd of=libforeign.a.o bs=1 seek=18 conv=notrunc status=none
    ar rcS other.a libforeign.a.o
    assert_rejected 'other.a is for another architecture' k.c --link other.a
    write_library libconflict.a 'extern int n; int get(void) { return n; }'
    write_kernel conflict.c 'seen = get();' 'int get(void);'
    assert_rejected "'n' is declared by a BC_ macro, and is also a symbol of" conflict.c -L . -l conflict
    echo 'void bc_init(int) {} extern "C" void bc_body() {}' >mangled.cpp
    assert_rejected 'bc_init has C++ linkage' mangled.cpp
}

@test "work that g++, clang or LTO removed is an error" {
    local sum='uint64_t sum = 0; for (int64_t i = 0; i < n; i++) sum += i;'
    write_kernel dead.cpp "$sum"
    assert_rejected 'nothing uses its results' dead.cpp
    echo 'long square(long x) { return x * x; }' >square.c
    write_kernel caller.c 'square(n);' 'long square(long);'
    assert_rejected 'nothing uses its results' caller.c --link square.c --cflags -flto
    command -v clang-22 >/dev/null || skip "run 'tools/install-packages cross'"
    write_kernel folded.c "$sum seen = sum;"
    assert_rejected 'the loop over n was eliminated' folded.c --cc clang-22
    write_kernel kept.c 'for (int64_t i = 0; i < n; i++) BC_KEEP(i); seen = n;'
    assert_output 5 kept.c --cc clang-22
}

@test "the cache repeats a build and its warnings, until an input changes" {
    export XDG_CACHE_HOME=$PWD/cache
    write_logging_compiler
    mkdir early late
    echo '#define VALUE 10' >late/value.h
    touch empty.h
    write_library libpart.a 'int part(void) { return 1; }'
    write_kernel k.c 'seen = VALUE + part();' $'#include "empty.h"\n#include <value.h>\n#warning kept\nint part(void);'
    local job=(k.c --cc ./logging-gcc --cflags '-Iearly -Ilate' -L . -l part)
    # Where timestamps are coarse, a file that has just changed prevents caching.
    for _ in $(seq 50); do
        rm -f steps
        assert_output 11 "${job[@]}" 2>messages
        [[ -s steps ]] || break
    done
    [[ ! -s steps ]]
    grep -q kept messages
    assert_rejected 'is also an input' "${job[@]}" --format json -o empty.h
    cp out.json old.json
    rm -f steps

    write_library libpart.a 'int part(void) { return 2; }'
    assert_output 12 "${job[@]}"
    [[ $(<steps) == link ]]
    run barecount compare old.json out.json
    assert_contains "$output" 'the set of libraries differs'
    echo '#define VALUE 20' >early/value.h
    assert_output 22 "${job[@]}"
}
