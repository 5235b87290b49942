#!/usr/bin/env bats
# The layering of the source tree: its includes, and the calls between its object files.
load ../support/common

# Symbols that a lower layer declares, and that each program or architecture defines.
INTERFACES='^(die|efi_main|free|realloc|platform_.*|msr_(read|write)|x86_cpuid|sysreg_.*|paging_.*)$'

# Prints "CALLER CALLEE" for each call between two directories of one program's object files. The
# C library counts as part of lib, and each architecture's driver as part of pmu.
list_directory_calls() {
    local source_variable=$1 flavour=$2
    make -s -C "$ROOT" --no-print-directory "print-$source_variable" | sed '/^build/d; s/\.[cS]$/.o/' |
        (cd "$ROOT/build/$flavour" && xargs nm -Ag) | awk -v interfaces="$INTERFACES" '
        { directory = $1; sub(/\/[^\/]*$/, "", directory) }
        directory ~ /^(lib|pmu)\// { sub(/\/.*/, "", directory) }
        $NF ~ interfaces { next }
        $(NF - 1) == "U" { callers[directory, $NF]; next }
        { definers[$NF] = directory }
        END {
            for (key in callers)
                if (split(key, parts, SUBSEP) && parts[2] in definers) print parts[1], definers[parts[2]]
        }' | sort -u
}

@test "no calls form a cycle between directories" {
    for program in 'COMMAND host' 'IMAGE bare' 'SIM bare'; do
        list_directory_calls "${program% *}" "${program#* }" >calls
        grep -q ' lib$' calls
        tsort calls >/dev/null
    done
}

@test "check-layers reports an upward include, an unlisted directory and a crowded directory" {
    mkdir -p docs lib arch pmu sim bench runtime live boot host/new
    cp "$ROOT/docs/developing.md" docs
    echo '#include "arch/arch.h"' >pmu/downward.c
    "$ROOT/tests/check-layers" .
    echo '#include "pmu/pmu.h"' >arch/upward.c
    for file in host/new/file.c lib/{1..31}.c; do echo >"$file"; done
    run -1 "$ROOT/tests/check-layers" .
    [[ ${lines[0]} == 'arch/upward.c:1: arch may not include pmu/pmu.h' ]]
    [[ ${lines[1]} == 'host/new: add this directory to the layers in docs/developing.md' ]]
    [[ ${lines[2]} == 'lib: more than 30 source files' && ${#lines[@]} == 3 ]]
}
