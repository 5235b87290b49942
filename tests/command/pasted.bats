#!/usr/bin/env bats
# Assembly text as people paste it: AT&T syntax, compiler output, markers and annotations.
# shellcheck disable=SC2016 # $ is for jq and the assembler
load ../support/common

measure() {
    barecount run --samples 1 --warm-up 0 --placements 1 --format json "$@" >out.json
}

# assert_measured NAMES ARGUMENT...: the kernels of the JSON array NAMES run, and pass their checks.
assert_measured() {
    measure "${@:2}"
    assert_records out.json 'results | map(.kernel) == $names and all(.status | IN("ok", "noisy"))' \
        --argjson names "$1"
}

@test "AT&T syntax and LLVM's spellings give the same code as Intel syntax" {
    printf 'bc_param n, 16\nbc_body\nbc_set %%rcx, $n\nadd %%rcx, %%rax\n' >att.s
    printf 'bc_param n, 16\nbc_body\nbc_set rcx, n\nadd rax, rcx\n' >intel.s
    measure --init 'mov %r14, %rbx' att.s intel.s \
        -a 'add $10h, %eax // a; b' -a 'add eax, 10000b' \
        -a 'pushq $1; popq (%rbx)' -a 'push 1; pop qword [rbx]' \
        -a 'nopl 0' -a 'nop dword ptr [0]'
    assert_records out.json 'results | map(.code_hash) | length == 8
        and .[0] == .[1] and .[2] == .[3] and .[4] == .[5] and .[6] == .[7]'
    assert_usage_error "bad register name" run -a 'addq %rzx, %rzy'
    assert_usage_error 'looks like AT&T syntax' nanobench -asm 'add %rax, %rbx'
}

@test "compiler output runs as functions and loops, as a C kernel and with --link" {
    cat >code.c <<'END'
double scale(double x) { return x * 2.5; }
void add(long n, volatile float *x) { for (long i = 0; i < n; i++) x[i] += 1.5f; }
END
    cat >caller.c <<'END'
double scale(double);
void bc_body(void) { scale(1); }
_Bool bc_check(void) { return scale(2) == 5; }
END
    gcc -O1 -S code.c -o att.s
    gcc -O1 -g -masm=intel -S code.c -o intel.s
    echo .addrsig >>intel.s
    measure att.s intel.s
    assert_records out.json 'results | all(.status | IN("ok", "noisy")) and .[0].code_hash == .[2].code_hash
        and (map(.kernel) | .[0] == "att.s:scale" and (.[3] | startswith("intel.s:add:.L")))'
    assert_measured '["att.s:scale", "att.s:add"]' att.s --init 'mov edi, 4'
    gcc -O1 -masm=intel -S caller.c -o kernel.s
    assert_measured '["caller.c", "kernel.s"]' caller.c kernel.s --link att.s
    assert_usage_error 'bc_init and bc_once' run caller.c --init nop
}

@test "each marked region is a result" {
    cat >regions.s <<'END'
        ud2
# LLVM-MCA-BEGIN outer
        add (%rbx), %eax
# LLVM-MCA-BEGIN inner
        sub %eax, %edx
# LLVM-MCA-END outer
# LLVM-MCA-END
        movl $111, %ebx
        .byte 100, 103, 144
.L1:    mulsd .LC0(%rip), %xmm0
        jne .L1
        movl $222, %ebx
        .byte 100, 103, 144
.LC0:   .double 1
END
    printf '\x0f\x0b\xbb\x6f\0\0\0\x64\x67\x90\x29\xc2\xbb\xde\0\0\0\x64\x67\x90' >marked.bin
    printf '%s\n' 'void f(void) { asm("# OSACA-BEGIN\nsub %eax, %edx\n# OSACA-END"); }' >marked.c
    assert_measured '["regions.s:outer", "regions.s:inner", "regions.s", "marked.bin", "marked.c"]' \
        regions.s marked.bin marked.c
    assert_records out.json 'results | map(.code_hash) | .[1] == .[3] and .[1] == .[4] and .[0] != .[1]'
    printf 'nop\n# OSACA-BEGIN\nnop\nmistake\n' >error.s
    assert_usage_error 'error.s:4: Error: no such instruction' run error.s
}

@test "llvm-exegesis's annotations set registers and memory, and --init follows them" {
    cat >annotated.s <<'END'
# LLVM-EXEGESIS-DEFREG RCX ff
# LLVM-EXEGESIS-DEFREG XMM1 80
# LLVM-EXEGESIS-DEFREG RDX 1
# LLVM-EXEGESIS-LIVEIN RDI
# LLVM-EXEGESIS-MEM-DEF table 4096 010203
# LLVM-EXEGESIS-MEM-MAP table 1048576
# LLVM-EXEGESIS-MEM-MAP table 2097152
        movq %xmm1, %rax
        cmp $-128, %rax; jne 1f
        cmp $255, %rcx; jne 1f
        cmp $7, %rdx; jne 1f
        cmpl $0x03010203, 1048576 + 3; jne 1f
        movb $9, 1048576 + 100
        cmpb $9, 2097152 + 100; jne 1f
        cmpb $0, 1048575(%rdi); je 2f
1:      ud2
2:
END
    echo 'add rax, [rbx]' >nasm.asm
    assert_measured '["annotated.s", "nasm.asm"]' annotated.s nasm.asm --init 'mov edx, 7; mov rbx, r14'
    assert_usage_error 'chooses the address' run -a $'# LLVM-EXEGESIS-SNIPPET-ADDRESS 1000\nnop'
}

@test "an invalid opcode names the extension that the CPU lacks" {
    # No CPU has both 3DNow! and Xeon Phi's extensions, and current ones have neither.
    run -1 measure -a 'nop; pfadd mm0, mm1; vexp2pd zmm0, zmm1' -a 'pxor xmm0, xmm0; ud2'
    assert_records out.json 'results | (.[0].fault.missing_feature | IN("3dnow", "avx512er"))
        and (.[0].message | test("the CPU lacks")) and .[1].fault.missing_feature == null'
    printf '%s\n' '#include <barecount.h>' '#include <stdio.h>' \
        'void bc_body(void) { puts(""); __asm__("pfadd %mm1, %mm0; vexp2pd %zmm1, %zmm0"); }' >hosted.c
    run -1 measure hosted.c
    assert_records out.json 'results[0].fault.missing_feature | IN("3dnow", "avx512er")'
}
