#!/usr/bin/env bats
# Pasted assembly for AArch64, in one boot. QEMU counts the instructions exactly.
# shellcheck disable=SC2034 # common.bash reads it
BOOT_ARCH=aarch64
load ../support/common

@test "regions, functions, annotations and missing extensions work on Arm" {
    cat >regions.s <<'END'
        mov x1, #111
        .byte 213, 3, 32, 31
.L2:    ldr q0, [x8], #16
        // LLVM-MCA-BEGIN add
        adds x9, x9, #1 // =1
        // LLVM-MCA-END
        b.ne .L2
        mov x1, #222
        .byte 213, 3, 32, 31
        .addrsig
END
    cat >function.s <<'END'
scale:  adrp x8, .LC0
        ldr d1, [x8, :lo12:.LC0]
        fmul d0, d0, d1
        ret
.LC0:   .xword 0x4004000000000000
END
    cat >annotated.s <<'END'
// LLVM-EXEGESIS-DEFREG X2 100000
// LLVM-EXEGESIS-DEFREG Q0_Q1 80
// LLVM-EXEGESIS-MEM-DEF table 4096 80ffffffffffffff
// LLVM-EXEGESIS-MEM-MAP table 1048576
// LLVM-EXEGESIS-MEM-MAP table 1052672
        ldr x3, [x2, #4096]
        rev x3, x3
        mov x4, v1.d[0]
        cmp x3, x4
        b.eq 1f
        udf 0
1:
END
    run -1 barecount run --arch aarch64 --on qemu:cortex-a72 --samples 2 -o out.jsl \
        regions.s function.s annotated.s -a 'ldadd x2, x3, [x0]'
    assert_records out.jsl 'results | map([.kernel, .fault.missing_feature // .counts.instructions.value]) == [
        ["regions.s", 2], ["regions.s:add", 1], ["function.s:scale", 5], ["annotated.s", 5],
        ["ldadd x2, x3, [x0]", "atomics"]]'
}
