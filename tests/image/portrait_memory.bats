#!/usr/bin/env bats
# The memory/ kernels access the memory that they declare. Most tests add a check stage to a copy of
# one.

load ../support/common
load ../support/boot

ARCH=x86_64

# write_checked_kernel NAME <CHECK: copies a built-in kernel to NAME.s, with a check stage.
write_checked_kernel() {
    { barecount list kernels "memory/$1" --arch "$ARCH" --show-code && echo bc_check && cat; } >"$1.s"
}

# print_random_numbers COUNT LIMIT: prints seeded numbers from 1 to LIMIT, separated by commas.
print_random_numbers() {
    awk -v count="$1" -v limit="$2" 'BEGIN {
        for (srand(7); count--;) printf "%d%s", 1 + rand() * limit, count ? "," : "" }'
}

# assert_checks_pass ARGUMENT...: every kernel passes its check, unless the CPU lacks its vector
# width.
assert_checks_pass() {
    barecount run --samples 2 --warm-up 2 --placements 1 --format json "$@" >out.jsl
    assert_records out.jsl 'results | any(.passes > 0) and all(.status == "ok" or .status == "noisy"
        or (.params.width > 16 and .message == "this CPU has no vectors of \(.params.width) bytes"))'
}

# write_store_kernels CHECK_FUNCTION: writes must leave 255 and copies 1 in `size` bytes, rounded up
# to a loop iteration.
write_store_kernels() {
    local name fill stream_count
    for name in write write-nt copy copy-nt; do
        if [[ $name == copy* ]]; then fill=1 stream_count=2; else fill=255 stream_count=1; fi
        "$1" $fill $stream_count | write_checked_kernel $name
    done
}

print_fill_check_x86_64() {
    cat <<END
        bc_set rdi, bytes
        imul rcx, [rip + stream_size], $2
        bc_set rax, size
        cmp rcx, rax
        jb 1f
        mov eax, $1
        repe scasb
        setne al
1:
END
}

print_fill_check_aarch64() {
    cat <<END
        bc_set x1, bytes
        bc_set x2, stream_size
        ldr x2, [x2]
        lsl x2, x2, $2 - 1
        bc_set x0, size
        cmp x2, x0
        b.lo 2f
1:      ldrb w0, [x1], 1
        subs x0, x0, $1
        b.ne 2f
        subs x2, x2, 1
        b.ne 1b
2:
END
}

# print_cycle_check_ARCH LINE_COUNT: prints a check that the chase returns to its start after
# exactly LINE_COUNT lines.
print_cycle_check_x86_64() {
    cat <<END
        mov rbx, [rip + position]
        bc_set rax, $1
1:      mov rbx, [rbx]
        dec rax
        js 2f
        cmp rbx, [rip + position]
        jne 1b
2:
END
}

print_cycle_check_aarch64() {
    cat <<END
        bc_set x1, position
        ldr x1, [x1]
        mov x2, x1
        bc_set x0, $1
1:      ldr x2, [x2]
        subs x0, x0, 1
        b.mi 2f
        cmp x2, x1
        b.ne 1b
2:
END
}

write_chase_kernels() {
    "print_cycle_check_$ARCH" pages | write_checked_kernel tlb-l1
    "print_cycle_check_$ARCH" 2048 | write_checked_kernel tlb-l2
    "print_cycle_check_$ARCH" lines | write_checked_kernel ways-l1
}

@test "writes and copies reach every byte, at each width and at any size" {
    write_store_kernels print_fill_check_x86_64
    assert_checks_pass ./*.s -p width=16,32,64 -p prefetch=0,1 -p "size=1,512,513,$(print_random_numbers 3 100000),8M,8388609"
}
@test "a read's work is its size, or a part of a large one, and the widest vectors are the default" {
    assert_checks_pass memory/read -p size=1000,16K,8M,24M
    assert_records out.jsl 'results | map(.work) == [1024, 16384, 8388608, 8388608]'
    assert_records out.jsl '(results | map(.outputs.vector.value) | unique) ==
        [machine.cpu.features | if index("avx512f") then 64 elif index("avx") then 32 else 16 end]'
    run -1 barecount run memory/read -p size=4K -p width=24,128 --format json
    [[ $(grep -c 'must be 16, 32 or 64 bytes, or 0 for the widest' <<<"$output") == 2 ]]
    run -1 barecount run memory/{read,write,copy,write-nt,copy-nt} -p size=0,-5 -o failed.jsl
    assert_records failed.jsl 'results | length == 10 and all(.status == "error" and (.message | contains("the size is 0")))'
}

# bats test_tags=both
@test "prefetch=1 adds one instruction for each line that is read or written" {
    ARCH=${BOOT_ARCH-x86_64}
    assert_checks_pass --arch "$ARCH" --on qemu memory/{read,write,copy} -p size=4K -p width=16 -p prefetch=0,1
    assert_records out.jsl 'results | group_by(.kernel) | map(map(.counts.instructions.value) | .[1] - .[0]) == [64, 64, 64]'
}

@test "C and NASM kernels have widths of vectors too" {
    printf '#include <barecount.h>\nBC_VECTOR(w);\nvoid bc_body(void) { BC_KEEP(w); }
        bool bc_check(void) { return w >= 16; }\n' >wide.c
    printf 'bc_vector w\nbc_body\nbc_repeat 64 / w\nnop\nbc_end\n' >wide.asm
    assert_checks_pass wide.c wide.asm
    assert_records out.jsl 'results | map(.params) == [{w: 0}, {w: 0}]'
}

@test "each chase is one cycle through all its lines" {
    write_chase_kernels
    assert_checks_pass tlb-l1.s ways-l1.s -p "pages=1,2,64,$(print_random_numbers 6 1000)" -p "lines=1,2,$(print_random_numbers 4 100)"
    assert_checks_pass tlb-l2.s -p pages=64,100,700,1025,2047,2048
}

@test "on Arm the stores and chases pass their checks with NEON, and the other kernels run" {
    require_aarch64
    ARCH=aarch64
    write_store_kernels print_fill_check_aarch64
    write_chase_kernels
    assert_checks_pass --arch aarch64 --on qemu:neoverse-n1 ./*.s memory/{read,prefetch,line,parallel,forward,alias,ways-l2} \
        'memory/split-*' 'memory/atomic-*' memory/fence -p size=5000 -p width=16,32 -p pages=67 \
        -p lines=7 -p stride=64 -p chained=1 -p attempt=1 --timeout 60
    assert_records out.jsl 'results | map(select(.passes > 0)) | INDEX(.kernel | ltrimstr("memory/"))
        | map_values(.counts.instructions.value) | [.read, .prefetch, .line, .parallel, .forward, .fence]
        == [1 + 5120 / 256 * 11 + 3, 128 * 6, 4, 2048 * 5 + 128, 2, 3]'
    # QEMU has no caches to find.
    assert_records out.jsl 'results | INDEX(.kernel)["memory/ways-l2"].outputs.ways.value == 0'
    assert_records out.jsl 'results | map(select(.params.width == 32)) | length == 5 and all(.status == "skipped")'
}

# bats test_tags=both
@test "the image reads, writes and copies with vectors of 32 bytes" {
    ARCH=${BOOT_ARCH-x86_64}
    write_store_kernels "print_fill_check_$ARCH"
    barecount image ./*.s memory/read -p size=5000 -p width=0,64 --samples 2 --format json \
        --then shutdown -o job.efi
    USE_FLASH=false CPU_MODEL=$(select_by_arch max max,sve-max-vq=2,pauth=off) boot_efi job.efi ''
    assert_records serial.jsl 'results | group_by(.params.width) | map(length) == [5, 5]
        and (.[0] | all(.passes > 0 and .status != "error" and .outputs.vector.value == 32))
        and (.[1] | all(.message == "this CPU has no vectors of 64 bytes"))'
}
